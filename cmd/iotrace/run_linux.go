package main

import (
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
			&cli.StringFlag{Name: "flags", Usage: "capture `FLAGS`, which \"iotrace flags\" explains"},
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
			if err != nil {
				return cli.Exit(err, status)
			}
			return cli.Exit("", status)
		},
	}
}
