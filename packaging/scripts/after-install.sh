#!/bin/sh
# A running daemon is replaced by the new one, which carries on its captures. A stopped one stays stopped.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart iotrace.service || echo "iotrace: the daemon did not restart; see journalctl -u iotrace" >&2
fi
exit 0
