package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/diff"
	"github.com/hpc-iotrace/iotrace/internal/reading/report"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:        "diff",
		Usage:       "say what changed between two runs",
		ArgsUsage:   "A B",
		Description: "Each of A and B is a log, or a folder of logs.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text or json"},
			&cli.IntFlag{Name: "top", Value: 10, Usage: "list the `N` files that changed most, or all if 0", Action: checkTop},
			&cli.StringSliceFlag{Name: "path", Usage: pathUsage},
		},
		Action: printDiff,
	}
}

func printDiff(c *cli.Context) error {
	if c.NArg() != 2 {
		return fmt.Errorf("diff takes two runs, each a log or a folder of logs, but got %d", c.NArg())
	}
	format, err := chosenFormat(c, "text", "json")
	if err != nil {
		return err
	}
	write := report.DiffText
	if format == "json" {
		write = report.JSON
	}
	filter, err := parseFilter(c)
	if err != nil {
		return err
	}
	var runs [2]*diff.Run
	for i, path := range c.Args().Slice() {
		if runs[i], err = diff.Read(path, analysis.Query{Filter: *filter}); err != nil {
			return err
		}
	}
	return write(c.App.Writer, diff.Compare(runs[0], runs[1], c.Int("top")))
}
