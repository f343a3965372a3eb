#!/usr/bin/env bash
# Unpacks as much of Debian 12 for amd64 as boots systemd and runs dpkg into the cache, and prints the folder. No
# package's scripts are run, and apt works in a state of its own, so this needs no root and installs nothing.
set -euo pipefail
export LC_ALL=C

mirror=${IOTRACE_TEST_MIRROR:-http://deb.debian.org}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/guests
root=$cache/systemd-$(cksum <"$0" | cut -d ' ' -f 1)
mkdir -p "$cache"
exec {lock}>"$cache/systemd.lock"
flock "$lock"
if [[ -d $root ]]; then
	echo "$root"
	exit
fi

work=$(mktemp -d "$cache/partial.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial archives/partial none root/usr/{bin,sbin,lib,lib64}
touch status
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror/debian bookworm main" >sources.list
# The machine's own settings are still read, for its proxy, but its hooks are not run.
cat >apt.conf <<END
#clear APT::Architectures;
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
APT { Architecture "amd64"; Architectures { "amd64"; }; Default-Release ""; Sandbox::User "$(id -un)"; };
Acquire { Languages "none"; Retries "3"; };
Dir::Etc { SourceList "$work/sources.list"; SourceParts "$work/none"; PreferencesParts "$work/none"; };
Dir::State { Lists "$work/lists"; status "$work/status"; };
Dir::Cache "$work";
END

echo "Unpacking Debian with systemd in $root" >&2
apt-get -c apt.conf -qq --error-on=any update >&2
apt-get -c apt.conf -qq install --download-only --no-install-recommends \
	base-passwd coreutils dash diffutils dpkg findutils grep libc-bin sed systemd util-linux >&2

ln -s usr/{bin,sbin,lib,lib64} root/
for package in archives/*.deb; do
	dpkg-deb --fsys-tarfile "$package" | tar -x -C root --keep-directory-symlink --no-same-owner \
		--exclude=./usr/share/{doc,info,locale,man} --exclude='./usr/lib/*/gconv'
done
cp root/usr/share/base-passwd/passwd.master root/etc/passwd
cp root/usr/share/base-passwd/group.master root/etc/group
mkdir -p root/{dev,proc,run,sys,tmp,var/log} root/var/lib/dpkg/{info,updates}
touch root/var/lib/dpkg/status

rm -rf "$cache"/systemd-*
mv root "$root"
echo "$root"
