package main

import (
	"errors"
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
		Usage: "run the daemon that traces this node's jobs (needs root)",
		Flags: []cli.Flag{
			socketFlag(), configFlag("read the configuration from `FILE`"),
			&cli.BoolFlag{Name: "release", Usage: "finish the traces that a stopped daemon left, remove its pinned BPF objects, and exit"},
		},
		Before: noArguments,
		Action: serve,
	}
}

func serve(c *cli.Context) error {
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
