#!/usr/bin/env bash
# Usage: fetch-guest.sh SERIES ARCH, as in "6.1 arm64"
#
# Unpacks Debian 12's newest kernel of that series, and a busybox for it, into the cache, and prints their folder: it
# holds vmlinuz and root/. apt works in a state of its own, so this needs no root and installs nothing.
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

series=${1:?which series of kernel?} arch=${2:?which architecture?}
mirror=${IOTRACE_TEST_MIRROR:-http://deb.debian.org}
# The generic flavour has all of these. The cloud one lacks 9p.
modules=(virtio_pci virtio_blk virtio_console ext4 xfs crc32c_generic loop overlay fuse nfsd nfsv4 9p 9pnet_virtio)

cache=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/guests
guest=$cache/$series-$arch-$(cksum <"$0" | cut -d ' ' -f 1)
mkdir -p "$cache"
exec {lock}>"$cache/$series-$arch.lock"
flock "$lock"
if [[ -d $guest ]]; then
	echo "$guest"
	exit
fi

work=$(mktemp -d "$cache/partial.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial none guest/root/usr/{bin,sbin,lib}
touch status
key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
cat >sources.list <<END
deb $key $mirror/debian bookworm main
deb $key $mirror/debian-security bookworm-security main
END
# The machine's own settings are still read, for its proxy, but its hooks are not run.
cat >apt.conf <<END
#clear APT::Architectures;
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
APT { Architecture "$arch"; Architectures { "$arch"; }; Default-Release ""; Sandbox::User "$(id -un)"; };
Acquire { Languages "none"; Retries "3"; };
Dir::Etc { SourceList "$work/sources.list"; SourceParts "$work/none"; PreferencesParts "$work/none"; };
Dir::State { Lists "$work/lists"; status "$work/status"; };
Dir::Cache "$work";
END

apt-get -c apt.conf -qq --error-on=any update >&2
package=$(apt-cache -c apt.conf pkgnames "linux-image-$series." |
	grep -Ex "linux-image-[0-9.]+(-[0-9]+|\+deb12)-$arch" | sort -V | tail -n 1) || {
	echo "$mirror has no kernel $series for $arch in Debian 12" >&2
	exit 1
}
release=${package#linux-image-}
echo "Unpacking $package in $guest" >&2
apt-get -c apt.conf -qq download "$package" busybox-static >&2

dpkg-deb -x busybox-static_*.deb busybox
dpkg-deb -x linux-image-*.deb kernel
mv "kernel/boot/vmlinuz-$release" guest/vmlinuz
mv busybox/bin/busybox guest/root/usr/bin/
ln -s usr/{bin,sbin,lib,lib64} guest/root/
[[ -d kernel/lib ]] || ln -s usr/lib kernel/lib

# Keep the modules that are wanted and those that they need, decompressed: that is slow under emulation.
depmod -b kernel "$release"
kept=guest/root/lib/modules/$release
mkdir -p "$kept"
cp "kernel/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "$kept"
modprobe -C none -d "$work/kernel" -S "$release" --show-depends -a "${modules[@]}" |
	sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | sort -u | xargs -d '\n' cp -t "$kept"
find "$kept" -name '*.xz' -exec xz -d {} +
depmod -b guest/root "$release"

rm -rf "$cache/$series-$arch"-*
mv guest "$guest"
echo "$guest"
