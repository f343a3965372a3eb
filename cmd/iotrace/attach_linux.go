package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/node/launch"
)

func attachCommand() *cli.Command {
	return &cli.Command{
		Name:        "attach",
		Usage:       "trace a Slurm job that is already running on this node",
		ArgsUsage:   "JOBID[.STEP]",
		Description: "Tracing continues until you press Ctrl-C, --duration has passed or the job ends. Each task gets one log.",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "duration", Usage: "stop after `TIME`, such as 30s", DefaultText: "no limit"},
			captureFlagsFlag(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "put the logs under `DIR`", DefaultText: "iotrace-<job id>"},
			socketFlag(),
		},
		Action: attach,
	}
}

var jobAndStep = regexp.MustCompile(`^([0-9]+(?:_[0-9]+)?)(?:\.([0-9]+|batch|interactive))?$`)

func attach(c *cli.Context) error {
	named := jobAndStep.FindStringSubmatch(c.Args().First())
	if c.NArg() != 1 {
		return errors.New("attach takes one job: iotrace attach JOBID[.STEP]")
	} else if named == nil {
		return fmt.Errorf("%q is not a job id; write one such as 812, 812.0, 812.batch or 812_3", c.Args().First())
	}
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if duration := c.Duration("duration"); duration > 0 {
		ctx, stop = context.WithTimeout(ctx, duration)
		defer stop()
	} else if c.IsSet("duration") {
		return fmt.Errorf("--duration %v: give a positive time", duration)
	}
	job := launch.Job{Flags: c.String("flags"), Dir: c.String("output"), Socket: c.String("socket"), Messages: c.App.ErrWriter}
	return launch.Attach(ctx, job, named[1], named[2])
}
