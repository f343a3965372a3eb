package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/daemon"
)

func daemonCommand() *cli.Command {
	return &cli.Command{
		Name:  "daemon",
		Usage: "trace this node's jobs on request (as root)",
		Flags: []cli.Flag{
			socketFlag(), configFlag("read the configuration from `FILE`"),
			&cli.BoolFlag{Name: "release", Usage: "end the captures that a stopped daemon left, free all that is pinned, and exit"},
		},
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("daemon takes no arguments, but got %q", c.Args().First())
	}
	settings, err := config.Load(c.String("config"))
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	logger := slog.New(slog.NewTextHandler(c.App.ErrWriter, nil))
	state, err := daemon.OpenState(c.String("socket"), settings.PinDir)
	if err != nil {
		return err
	}
	defer state.Close()
	d, err := daemon.New(settings, state, logger, c.App.ErrWriter)
	if err != nil {
		return err
	}
	if c.Bool("release") {
		return d.Release()
	}
	stopMetrics := d.ServeMetrics(settings.Metrics)
	listener, err := daemon.Listen(c.String("socket"))
	if err == nil {
		go informSystemd(ctx, c.String("socket"), logger)
		d.Serve(ctx, listener)
	}
	stopMetrics()
	return errors.Join(err, d.Close())
}
