package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	pathsHelp = "A PATH is a log, or a folder that is searched for *.iot at any depth."
	gapsHelp  = " Lost events, damaged logs and blind spots are reported on standard error."
)

func catCommand() *cli.Command {
	return &cli.Command{
		Name:        "cat",
		Usage:       "print the events of logs, merged by time",
		ArgsUsage:   "PATH...",
		Description: pathsHelp + gapsHelp,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text, jsonl or csv"},
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "wait for logs, and print them as they grow, until all have ended"},
		}, filterFlags()...),
		Action: printEvents,
	}
}

func printEvents(c *cli.Context) error {
	format, err := eventfmt.ParseFormat(c.String("format"))
	if err != nil {
		return err
	}
	filter, err := parseFilter(c)
	if err != nil {
		return err
	}
	p := &eventPrinter{out: bufio.NewWriterSize(c.App.Writer, 64<<10), format: format, filter: filter}
	follow := c.Bool("follow") && c.Args().Present()
	if follow {
		if err := analysis.Follow(c.Context, c.Args().Slice(), p.printFollowed); err != nil {
			return err
		}
	}
	trace, err := analysis.OpenTrace(c.Args().Slice())
	if err != nil {
		return err
	}
	if err := trace.Select(filter, analysis.AsRecorded); errors.Is(err, analysis.ErrNoLog) {
		fmt.Fprintln(c.App.ErrWriter, "iotrace: warning:", err)
	} else if err != nil {
		return err
	}
	if !follow {
		headers := trace.Headers()
		p.begin(headers...)
		for log, event := range trace.Events() {
			if err := p.print(headers[log], event); err != nil {
				return err
			}
		}
	}
	if err := p.out.Flush(); err != nil {
		return err
	}
	printGaps(c.App.ErrWriter, trace.Gaps())
	return nil
}

type eventPrinter struct {
	out        *bufio.Writer
	format     eventfmt.Format
	filter     *analysis.Filter
	layout     eventfmt.Layout
	formatters map[*tracelog.Header]*eventfmt.Formatter
	began      int64 // when the trace began: the earliest start of a task or of an event seen so far
}

// begin sizes the columns to fit these tasks, and prints the heading.
func (p *eventPrinter) begin(headers ...*tracelog.Header) {
	p.layout, p.formatters = eventfmt.NewLayout(p.format, headers...), map[*tracelog.Header]*eventfmt.Formatter{}
	p.out.WriteString(p.layout.Heading())
	for _, h := range headers {
		p.began = analysis.Earliest(p.began, h.Clock.Wall)
	}
}

func (p *eventPrinter) print(h *tracelog.Header, e *tracelog.Event) error {
	formatter := p.formatters[h]
	if formatter == nil {
		formatter = p.layout.Formatter(h)
		p.formatters[h] = formatter
	}
	_, err := p.out.Write(formatter.Append(p.out.AvailableBuffer(), e))
	return err
}

func (p *eventPrinter) printFollowed(events []analysis.Followed) error {
	for i := range events {
		if p.formatters == nil {
			p.begin(events[i].Header)
		}
		if p.began = analysis.Earliest(p.began, events[i].Start); !p.filter.Picks(events[i].Header, &events[i].Event, p.began) {
			continue
		}
		if err := p.print(events[i].Header, &events[i].Event); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

func printGaps(w io.Writer, gaps analysis.Gaps) {
	for _, problem := range gaps.Problems {
		fmt.Fprintln(w, "iotrace:", problem)
	}
	for _, warning := range gaps.Warnings {
		fmt.Fprintln(w, "iotrace: warning:", eventfmt.Printable(string(warning)))
	}
	for _, spot := range gaps.BlindSpots {
		fmt.Fprintln(w, "iotrace: blind spot:", spot)
	}
}
