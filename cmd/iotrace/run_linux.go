package main

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/node/launch"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "trace a command, without Slurm",
		ArgsUsage: "-- CMD [ARG...]",
		Flags: []cli.Flag{
			captureFlagsFlag(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "put the log under `DIR`", DefaultText: "iotrace-<pid>"},
			socketFlag(),
			configFlag("when no daemon answers, read the configuration from `FILE`"),
		},
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return errors.New("run needs a command: iotrace run -- CMD [ARG...]")
			}
			status, err := launch.Run(launch.Job{
				Command: c.Args().Slice(), Flags: c.String("flags"), Dir: c.String("output"),
				Socket: c.String("socket"), Config: c.String("config"), Messages: c.App.ErrWriter,
			})
			return cli.Exit(cmp.Or[any](err, ""), status)
		},
	}
}
