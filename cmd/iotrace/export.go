package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/export"
	"github.com/hpc-iotrace/iotrace/internal/reading/export/darshan"
	"github.com/hpc-iotrace/iotrace/internal/reading/export/parquet"
	"github.com/hpc-iotrace/iotrace/internal/reading/export/perfetto"
)

type exportFormat struct {
	name    string
	write   func(io.Writer, *export.Logs) (notes []string, err error)
	view    analysis.View
	inParts bool // the tasks of srun can each write a part
}

var exportFormats = []exportFormat{
	{"parquet", parquet.Write, analysis.AsRecorded, true},
	{"perfetto", perfetto.Write, analysis.AsRecorded, false},
	{"darshan", darshan.Write, analysis.AsFiles, false},
	{"dxt", darshan.WriteDXT, analysis.AsFiles, false},
}

func exportFormatNames() []string {
	return analysis.Map(exportFormats, func(f exportFormat) string { return f.name })
}

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "convert logs for DuckDB, Perfetto or Darshan's tools",
		ArgsUsage: "PATH...",
		Description: pathsHelp + gapsHelp + " Under srun the tasks divide a parquet export between them, " +
			"and OUT is a folder of their parts. Any other format is written by task 0 alone.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: " + alternatives(exportFormatNames())},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `OUT`, or with - to standard output"},
			&cli.BoolFlag{Name: "all-files", Usage: "darshan, dxt: also keep what Darshan would not record, such as /usr, /dev/shm and pipes"},
			&cli.BoolFlag{Name: "all-calls", Usage: "darshan: also count reads and writes that have no event, which Drishti then calls random"},
		}, scopeFlags()...),
		Action: exportLogs,
	}
}

func exportLogs(c *cli.Context) error {
	names := exportFormatNames()
	name, err := chosenFormat(c, names...)
	out := c.String("output")
	switch {
	case c.String("format") == "":
		return errors.New("choose a --format: " + alternatives(names))
	case err != nil:
		return err
	case out == "":
		return errors.New("name the output with -o")
	}
	format := exportFormats[slices.Index(names, name)]
	filter, err := parseFilter(c)
	if err != nil {
		return err
	}
	share, isTask, err := export.SlurmShare()
	if err != nil {
		return err
	}
	toStdout := out == "-" || out == "/dev/stdout"
	if info, err := os.Stat(out); format.inParts && !toStdout && (isTask || err == nil && info.IsDir()) {
		part, err := export.OpenPart(c.Args().Slice(), filter, out, share)
		if err != nil {
			return err
		}
		if share.Task == 0 && share.Tasks > 1 {
			fmt.Fprintf(c.App.ErrWriter, "iotrace: %d tasks share this export; the parts appear in %s when all have ended\n",
				share.Tasks, eventfmt.Quote(out))
		}
		return runExport(c, format, part.Logs, part.Write, part.Gaps)
	}
	if share.Task != 0 {
		return nil
	}
	logs, err := export.Open(c.Args().Slice(), filter, format.view)
	if err != nil {
		return err
	}
	return runExport(c, format, logs, func(write func(io.Writer) error) error {
		if toStdout {
			return export.Buffered(c.App.Writer, write)
		}
		return export.WriteFile(out, write)
	}, logs.Gaps)
}

// runExport converts the logs into the output that store opens, and then reports what the result lacks.
func runExport(c *cli.Context, format exportFormat, logs *export.Logs, store func(func(io.Writer) error) error, gaps func() analysis.Gaps) error {
	logs.Progress = c.App.ErrWriter
	logs.Keep = export.Keep{AllFiles: c.Bool("all-files"), AllCalls: c.Bool("all-calls")}
	var notes []string
	err := store(func(w io.Writer) (err error) {
		notes, err = format.write(w, logs)
		return err
	})
	if err != nil {
		return err
	}
	printGaps(c.App.ErrWriter, gaps())
	for _, note := range notes {
		fmt.Fprintln(c.App.ErrWriter, "iotrace:", eventfmt.Printable(note))
	}
	return nil
}
