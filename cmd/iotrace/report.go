package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
	"github.com/hpc-iotrace/iotrace/internal/report"
)

// How many files a report lists unless told.
const (
	topInText = 20
	topInJSON = 1000
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:        "report",
		Usage:       "sum logs by task and by file",
		ArgsUsage:   "PATH...",
		Description: pathsHelp,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text or json"},
			&cli.IntFlag{Name: "top", Usage: "list the first `N` files, or all if 0",
				DefaultText: fmt.Sprintf("%d in text, %d in json", topInText, topInJSON)},
			&cli.StringFlag{Name: "sort", Value: "bytes", Usage: "rank files by `ORDER`: bytes or time"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true,
				Usage: "write to `FILE` instead of standard output"},
		},
		Action: printReport,
	}
}

func printReport(c *cli.Context) error {
	write, err := report.ParseFormat(c.String("format"))
	if err != nil {
		return err
	}
	order, err := analysis.ParseOrder(c.String("sort"))
	if err != nil {
		return err
	}
	top, err := filesToList(c)
	if err != nil {
		return err
	}
	summary, err := analysis.Summarize(c.Args().Slice(), order, top)
	if err != nil {
		return err
	}
	output := c.String("output")
	if output == "" || output == "-" {
		return write(c.App.Writer, summary)
	}
	if strings.HasSuffix(output, ".iot") {
		return fmt.Errorf("-o %s: a report must not take the place of a log", output)
	}
	// A report names the same files as its logs, so it is as private as they are.
	file, err := os.OpenFile(output, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	printGaps(c.App.ErrWriter, summary.Gaps)
	return errors.Join(write(file, summary), file.Close())
}

func filesToList(c *cli.Context) (int, error) {
	switch top := c.Int("top"); {
	case top < 0:
		return 0, fmt.Errorf("--top %d: give a number of files, or 0 for all", top)
	case c.IsSet("top"):
		return top, nil
	case strings.EqualFold(c.String("format"), "json"):
		return topInJSON, nil
	default:
		return topInText, nil
	}
}
