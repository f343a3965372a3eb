#!/bin/sh
# Furnishes the cluster's fresh namespaces. $1 is its folder; $2 is empty unless Slurm is to use the machine's cgroups.
set -eu
mount -n -t proc proc /proc
mount -n -t tmpfs -o mode=755 tmpfs /run
mount -n -t tmpfs tmpfs /dev/shm
mount -n -t bpf bpf /sys/fs/bpf
[ -n "$2" ] || mount -n -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
for file in hosts passwd group; do
	mount -n --bind "$1/etc/$file" "/etc/$file"
done
hostname localhost
ip link set lo up
# getaddrinfo finds nothing on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mkdir -m 755 /run/munge
(umask 077 && head -c 128 /dev/urandom >/run/munge/key)
