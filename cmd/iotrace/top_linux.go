package main

import (
	"fmt"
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
			"Keys: j, t and f choose the view, s the next order, and q quits.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "by", Value: "job", Usage: "one row for each `THING`: job, task or file"},
			&cli.StringFlag{Name: "sort", Value: "bandwidth", Usage: "order by `KEY`: bandwidth, read, write, ops, meta, flight or name"},
			&cli.DurationFlag{Name: "interval", Value: time.Second, Usage: "the `TIME` between tables, which rates are taken over"},
			&cli.BoolFlag{Name: "once", Usage: "print one table, after one interval, and exit"},
			&cli.StringFlag{Name: "format", Value: "text", Usage: "`FORMAT` is text, or json for one object a line"},
			socketFlag(),
		},
		Action: showTop,
	}
}

func showTop(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("top takes no arguments, but got %q", c.Args().First())
	}
	format := c.String("format")
	if format != "text" && format != "json" {
		return fmt.Errorf("top prints text or json, not %q", format)
	}
	return top.Run(top.Options{
		View:   activity.View{By: c.String("by"), Sort: c.String("sort")},
		Socket: c.String("socket"), Interval: c.Duration("interval"), Once: c.Bool("once"), JSON: format == "json",
	}, os.Stdin, c.App.Writer)
}
