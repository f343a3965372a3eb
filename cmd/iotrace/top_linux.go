package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/node/activity"
	"github.com/hpc-iotrace/iotrace/internal/node/top"
)

func topCommand() *cli.Command {
	return &cli.Command{
		Name:  "top",
		Usage: "show the I/O of this node's traced jobs as it happens",
		Description: "Users see their own jobs, and root sees all.\n" +
			"Keys: j, t and f show jobs, tasks or files; s changes the sort order; q quits.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "by", Value: "job", Usage: "show one row for each `UNIT`: job, task or file"},
			&cli.StringFlag{Name: "sort", Value: "bandwidth", Usage: "order by `KEY`: bandwidth, read, write, ops, meta, flight or name"},
			&cli.DurationFlag{Name: "interval", Value: time.Second, Usage: "refresh every `TIME`; rates are averages over it"},
			&cli.BoolFlag{Name: "once", Usage: "print one table, after one interval, and exit"},
			&cli.StringFlag{Name: "format", Value: "text", Usage: "print `FORMAT`: text, or json with one table on each line"},
			socketFlag(),
		},
		Before: noArguments,
		Action: showTop,
	}
}

func showTop(c *cli.Context) error {
	format, err := chosenFormat(c, "text", "json")
	if err != nil {
		return err
	}
	return top.Run(top.Options{
		View:   activity.View{By: c.String("by"), Sort: c.String("sort")},
		Socket: c.String("socket"), Interval: c.Duration("interval"), Once: c.Bool("once"), JSON: format == "json",
	}, os.Stdin, c.App.Writer)
}
