#!/usr/bin/busybox sh
# A guest's first process. It furnishes the machine, runs /job, and prints its status. If it fails, the kernel panics.
# shellcheck shell=sh
set -eu
export PATH=/opt/iotrace:/usr/sbin:/usr/bin HOME=/root IOTRACE_TEST_BIN=/opt/iotrace IOTRACE_TEST_EMULATED=1
# Go signals a thread that has run for 10 ms, which here is any. io_uring cancels a request if a signal is pending each
# time it tries to start a worker.
export GODEBUG=asyncpreemptoff=1

# The initramfs is not an ordinary mount: nothing can pivot_root away from it.
if [ $# = 0 ]; then
	busybox mkdir /new
	busybox mount -t tmpfs -o mode=755 root /new
	busybox cp -a /bin /etc /init /job /lib /lib64 /opt /sbin /usr /new
	exec busybox switch_root /new /init switched
fi

busybox mkdir -p /dev /proc /root /run /sys /tmp /var /xfs
busybox mount -t proc proc /proc
busybox --install -s /usr/bin
ln -s ../bin/busybox /sbin/modprobe
ln -s /run /var/run
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: nogroup:x:65534: >/etc/group
echo 127.0.0.1 localhost guest >/etc/hosts
hostname guest
ip link set lo up

# What a kernel lacks shows where it is needed.
for module in virtio_pci virtio_blk virtio_console crc32c_generic ext4 xfs loop overlay fuse; do modprobe $module || true; done
mount -t ext4 -o noinit_itable /dev/vda /tmp
mount -t xfs /dev/vdb /xfs
chmod 1777 /tmp /xfs

if grep -qx 0x0009 /sys/bus/virtio/devices/*/device; then # a 9p device: the host offers its programs
	modprobe -a 9pnet_virtio 9p || echo "This machine's programs come by 9p, which the kernel lacks: see CONFIG_9P_FS."
	mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 usr /usr
fi

until ls /dev/vport*p1 >/dev/null 2>&1; do sleep 0.1; done
exec >"$(echo /dev/vport*p1)" 2>&1 </dev/null
cd /tmp
status=0
/bin/sh -e /job || status=$?
echo "guest exit status: $status"
exec sleep 1000000
