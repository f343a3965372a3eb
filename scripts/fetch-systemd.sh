#!/usr/bin/env bash
# Unpacks as much of Debian 12 for amd64 as boots systemd and runs dpkg into the cache, and prints the folder. No
# package's scripts are run.
set -euo pipefail
export LC_ALL=C

# shellcheck source=scripts/debian-cache.sh
source "$(dirname "$0")/debian-cache.sh"
begin_entry systemd amd64
mkdir -p root/usr/{bin,sbin,lib,lib64}

echo "Unpacking Debian with systemd in $entry" >&2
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

finish_entry root
