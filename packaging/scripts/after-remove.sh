#!/bin/sh
case $1 in
remove | 0) rmdir /run/iotrace 2>/dev/null ;;
esac
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
exit 0
