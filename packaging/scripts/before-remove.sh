#!/bin/sh
# dpkg says "remove", and rpm how many versions will remain. Anything else is an upgrade.
case $1 in
remove | 0) ;;
*) exit 0 ;;
esac

if [ -d /run/systemd/system ]; then
	systemctl --quiet disable iotrace.service
	systemctl stop iotrace.service
fi
# Without this folder no daemon has left anything, and this may be an image in which none could run.
if [ -d /run/iotrace/control.sock.state ]; then
	/usr/bin/iotrace daemon --release ||
		echo "iotrace: programs may still be attached; remove /sys/fs/bpf/iotrace, or pin_dir, to detach them" >&2
fi
exit 0
