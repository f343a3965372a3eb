#!/usr/bin/env bash
# Usage: pick-modules.sh MODULES ROOT
#
# Copies the modules that a guest uses, and those that they need, from a kernel's folder of modules into ROOT/lib/modules.
# They are decompressed, since that is slow under emulation. One that the kernel lacks is left for its test to miss.
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

wanted=(virtio_pci virtio_blk virtio_console ext4 xfs crc32c_generic loop overlay fuse nfsd nfsv3 nfsv4 9p 9pnet_virtio)
source=$(realpath -m "${1:?which folder of modules?}") root=${2:?which root?}
release=${source##*/}
if [[ ! -f $source/modules.dep ]]; then
	echo "$1 has no modules.dep: name the folder of one kernel, such as /lib/modules/$(uname -r), and run depmod for it" >&2
	exit 1
fi

base=$(mktemp -d)
trap 'rm -rf "$base"' EXIT
mkdir -p "$base/lib/modules" "$root/lib/modules/$release"
ln -s "$source" "$base/lib/modules/$release"
kept=$root/lib/modules/$release
find "$source" -maxdepth 1 \( -name modules.order -o -name modules.builtin -o -name modules.builtin.modinfo \) -exec cp -t "$kept" {} +
for module in "${wanted[@]}"; do
	modprobe -C none -d "$base" -S "$release" --show-depends "$module" 2>/dev/null || true
done | sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | sort -u | xargs -r -d '\n' cp -t "$kept"
find "$kept" -name '*.xz' -exec xz -d {} +
find "$kept" -name '*.zst' -exec zstd -qd --rm {} +
find "$kept" -name '*.gz' -exec gzip -d {} +
depmod -b "$root" "$release" 2>/dev/null
