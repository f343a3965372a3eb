package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/export"
	"github.com/hpc-iotrace/iotrace/internal/reading/findings"
	"github.com/hpc-iotrace/iotrace/internal/reading/page"
	"github.com/hpc-iotrace/iotrace/internal/reading/report"
)

// defaultTop is the number of files that each format lists without --top. The page chooses its own rows.
var defaultTop = map[string]int{"text": 20, "json": 1000, "html": 0}

var formatOfExtension = map[string]string{".html": "html", ".htm": "html", ".json": "json"}

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:        "report",
		Usage:       "say where a job's I/O went, and what to change",
		ArgsUsage:   "PATH...",
		Description: pathsHelp,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Value: "text", Usage: "write `FORMAT`: text, json or html",
				DefaultText: "html if -o ends in .html or .htm, json if in .json, else text"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "write every section, not just one screen"},
			&cli.BoolFlag{Name: "basenames", Usage: "name files without their folders"},
			&cli.Float64Flag{Name: "threshold", Usage: "leave out rows with under `PERCENT` of both the bytes and the I/O time"},
			&cli.IntFlag{Name: "top", Usage: "list the first `N` files, or all if 0", Action: checkTop,
				DefaultText: fmt.Sprintf("5; %d with --verbose, %d in json, as many as fit in html", defaultTop["text"], defaultTop["json"])},
			&cli.StringFlag{Name: "sort", Value: "bytes", Usage: "rank files by `ORDER`: bytes or time"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true,
				Usage: "write to `FILE` instead of standard output"},
		}, scopeFlags()...),
		Action: printReport,
	}
}

func printReport(c *cli.Context) error {
	output := c.String("output")
	if format, named := formatOfExtension[strings.ToLower(filepath.Ext(output))]; named && !c.IsSet("format") {
		if err := c.Set("format", format); err != nil {
			return err
		}
	}
	write, observers, err := reportFormat(c)
	if err != nil {
		return err
	}
	query, err := reportQuery(c)
	if err != nil {
		return err
	}
	if strings.HasSuffix(output, ".iot") {
		return fmt.Errorf("-o %s: names that end in .iot are for logs; choose another name for the report", output)
	}
	summary, err := analysis.Analyze(query, append([]analysis.Observer{findings.New()}, observers...)...)
	if err != nil {
		return err
	}
	if output == "" || output == "-" {
		return write(c.App.Writer, summary)
	}
	printGaps(c.App.ErrWriter, summary.Gaps)
	// A report names the same files as its logs, so it is as private as they are.
	return export.WriteFile(output, func(w io.Writer) error { return write(w, summary) })
}

// reportFormat returns the function that writes the report, and the observers that collect its data from the events.
func reportFormat(c *cli.Context) (func(io.Writer, *analysis.Summary) error, []analysis.Observer, error) {
	switch format, err := chosenFormat(c, "text", "json", "html"); {
	case err != nil:
		return nil, nil, err
	case format == "text":
		options := report.TextOptions{Verbose: c.Bool("verbose"), AllFiles: c.IsSet("top"), Basenames: c.Bool("basenames")}
		return func(w io.Writer, s *analysis.Summary) error { return report.Text(w, s, options) }, nil, nil
	case c.Bool("basenames"):
		return nil, nil, errors.New("--basenames works only with --format text")
	case format == "json":
		return report.JSON, nil, nil
	default:
		p := page.New()
		return p.Write, []analysis.Observer{p}, nil
	}
}

func reportQuery(c *cli.Context) (q analysis.Query, err error) {
	q = analysis.Query{Paths: c.Args().Slice(), Top: c.Int("top"), Threshold: c.Float64("threshold"), Progress: c.App.ErrWriter}
	if !c.IsSet("top") {
		q.Top = defaultTop[strings.ToLower(c.String("format"))]
	}
	if !(q.Threshold >= 0 && q.Threshold <= 100) {
		return q, fmt.Errorf("--threshold %v: give a percentage from 0 to 100", q.Threshold)
	}
	if q.Order, err = analysis.ParseOrder(c.String("sort")); err != nil {
		return q, err
	}
	filter, err := parseFilter(c)
	q.Filter = *filter
	return q, err
}
