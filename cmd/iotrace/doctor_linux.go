package main

import (
	"encoding/json"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/node/doctor"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check that this node can trace, and say how to fix what is wrong",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "print `FORMAT`: text or json", Value: "text"},
			socketFlag(), configFlag("check the configuration in `FILE`"),
		},
		Before: noArguments,
		Action: examine,
	}
}

func examine(c *cli.Context) error {
	format, err := chosenFormat(c, "text", "json")
	if err != nil {
		return err
	}
	// Signals are caught so that an interrupted check still removes its temporary folder.
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	report := doctor.Examine(ctx, c.String("socket"), c.String("config"))
	switch {
	case ctx.Err() != nil:
		return cli.Exit("interrupted", 130)
	case format == "json":
		encoder := json.NewEncoder(c.App.Writer)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	default:
		err = report.WriteText(c.App.Writer)
	}
	if err == nil && !report.OK {
		return cli.Exit("", 1)
	}
	return err
}
