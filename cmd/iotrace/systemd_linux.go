package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

// informSystemd tells systemd that the daemon is ready, and then sends the watchdog's keep-alive messages. Each is sent
// only after the socket has answered a request, so that systemd restarts a daemon that hangs.
func informSystemd(ctx context.Context, socket string, logger *slog.Logger) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return
	}
	notify := func(state string) {
		if _, err := systemd.SdNotify(false, state); err != nil {
			logger.Warn("notifying systemd", "error", err)
		}
	}
	watchdog, err := systemd.SdWatchdogEnabled(false)
	if err != nil {
		logger.Warn("reading systemd's watchdog interval", "error", err)
	}
	for state := systemd.SdNotifyReady; ctx.Err() == nil; {
		next := time.After(time.Second)
		// A refusal also shows that the daemon is alive.
		if _, err := control.Call(socket, control.Request("status")); !errors.Is(err, control.ErrNoDaemon) {
			notify(state)
			state, next = systemd.SdNotifyWatchdog, nil
			if watchdog > 0 {
				next = time.After(watchdog / 4)
			}
		}
		select {
		case <-ctx.Done():
		case <-next:
		}
	}
	notify(systemd.SdNotifyStopping)
}
