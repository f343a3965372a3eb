#!/usr/bin/env bash
# Usage: fetch-guest.sh SERIES ARCH, as in "6.1 arm64"
#
# Unpacks Debian 12's newest kernel of that series, and a busybox for it, into the cache, and prints their folder: it
# holds vmlinuz, root/, and the kernel's modules in picked/lib/modules/. It is the generic flavour: the cloud one lacks 9p.
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

series=${1:?which series of kernel?} arch=${2:?which architecture?}
scripts=$(realpath "$(dirname "$0")")

# shellcheck source=scripts/debian-cache.sh
source "$scripts/debian-cache.sh"
begin_entry "$series-$arch" "$arch" "$scripts/pick-modules.sh"
mkdir -p guest/root/usr/{bin,sbin,lib}

package=$(apt-cache -c apt.conf pkgnames "linux-image-$series." |
	grep -Ex "linux-image-[0-9.]+(-[0-9]+|\+deb12)-$arch" | sort -V | tail -n 1) || {
	echo "$mirror has no kernel $series for $arch in Debian 12" >&2
	exit 1
}
release=${package#linux-image-}
echo "Unpacking $package in $entry" >&2
apt-get -c apt.conf -qq download "$package" busybox-static >&2

dpkg-deb -x busybox-static_*.deb busybox
dpkg-deb -x linux-image-*.deb kernel
mv "kernel/boot/vmlinuz-$release" guest/vmlinuz
mv busybox/bin/busybox guest/root/usr/bin/
ln -s usr/{bin,sbin,lib,lib64} guest/root/
[[ -d kernel/lib ]] || ln -s usr/lib kernel/lib

depmod -b kernel "$release"
mkdir guest/picked
"$scripts/pick-modules.sh" "kernel/lib/modules/$release" guest/picked

finish_entry guest
