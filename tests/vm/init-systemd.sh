#!/usr/bin/busybox sh
# The first process of a guest that boots systemd. It hands over to /debian, where a unit runs /job and prints its status.
# shellcheck shell=sh
set -eu
export PATH=/usr/bin

busybox mkdir -p /new /proc
busybox mount -t proc proc /proc
busybox --install -s /usr/bin
mount -t tmpfs -o mode=755 root /new
cp -a /debian/. /new
mount -t devtmpfs dev /new/dev
ln -s ../bin/busybox /sbin/modprobe
modprobe -a virtio_pci virtio_blk virtio_console crc32c_generic ext4
mount -t ext4 -o noinit_itable /new/dev/vda /new/tmp
chmod 1777 /new/tmp
until ls /new/dev/vport*p1 >/dev/null 2>&1; do sleep 0.1; done
port=$(cd /new && echo dev/vport*p1)

echo guest >/new/etc/hostname
: >/new/etc/machine-id
cat >/new/etc/systemd/system/job.service <<END
[Service]
Environment=PATH=/opt/iotrace:/usr/sbin:/usr/bin IOTRACE_TEST_BIN=/opt/iotrace IOTRACE_TEST_EMULATED=1
WorkingDirectory=/tmp
ExecStart=/bin/sh -c 'exec >/$port 2>&1; sh -e /job; echo "guest exit status: \$\$?"; exec sleep infinity'
END
umount /proc
exec switch_root /new /usr/lib/systemd/systemd --unit=job.service
