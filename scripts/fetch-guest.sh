#!/usr/bin/env bash
# Usage: fetch-guest.sh SERIES ARCH, as in "6.1 arm64"
#
# Unpacks Debian 12's newest kernel of that series, and a busybox for it, into the cache, and prints their folder: it
# holds vmlinuz and root/.
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

series=${1:?which series of kernel?} arch=${2:?which architecture?}
# The generic flavour has all of these. The cloud one lacks 9p.
modules=(virtio_pci virtio_blk virtio_console ext4 xfs crc32c_generic loop overlay fuse nfsd nfsv4 9p 9pnet_virtio)

# shellcheck source=scripts/debian-cache.sh
source "$(dirname "$0")/debian-cache.sh"
begin_entry "$series-$arch" "$arch"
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

# Keep the modules that are wanted and those that they need, decompressed: that is slow under emulation.
depmod -b kernel "$release"
kept=guest/root/lib/modules/$release
mkdir -p "$kept"
cp "kernel/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "$kept"
modprobe -C none -d "$work/kernel" -S "$release" --show-depends -a "${modules[@]}" |
	sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | sort -u | xargs -d '\n' cp -t "$kept"
find "$kept" -name '*.xz' -exec xz -d {} +
depmod -b guest/root "$release"

finish_entry guest
