package main

import (
	"bufio"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
)

const pathsHelp = "A PATH is a log, or a folder that is searched for *.iot at any depth."

func catCommand() *cli.Command {
	return &cli.Command{
		Name:        "cat",
		Usage:       "print the events of logs, merged by time",
		ArgsUsage:   "PATH...",
		Description: pathsHelp + " What the logs lack is told on standard error.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text, jsonl or csv"},
		},
		Action: func(c *cli.Context) error {
			format, err := eventfmt.ParseFormat(c.String("format"))
			if err != nil {
				return err
			}
			trace, err := analysis.OpenTrace(c.Args().Slice())
			if err != nil {
				return err
			}
			if err := printEvents(c.App.Writer, trace, format); err != nil {
				return err
			}
			printGaps(c.App.ErrWriter, trace.Gaps())
			return nil
		},
	}
}

func printEvents(out io.Writer, trace *analysis.Trace, format eventfmt.Format) error {
	headers := trace.Headers()
	layout := eventfmt.NewLayout(format, headers...)
	formatters := make([]*eventfmt.Formatter, len(headers))
	for i, header := range headers {
		formatters[i] = layout.Formatter(header)
	}
	w := bufio.NewWriterSize(out, 64<<10)
	w.WriteString(layout.Heading())
	for log, event := range trace.Events() {
		if _, err := w.Write(formatters[log].Append(w.AvailableBuffer(), event)); err != nil {
			return err
		}
	}
	return w.Flush()
}

func printGaps(w io.Writer, gaps analysis.Gaps) {
	for _, problem := range gaps.Problems {
		fmt.Fprintln(w, "iotrace:", problem)
	}
	for _, spot := range gaps.BlindSpots {
		fmt.Fprintln(w, "iotrace: blind spot:", spot)
	}
}
