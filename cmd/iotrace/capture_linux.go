package main

import (
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/doctor"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/findings"
	"github.com/hpc-iotrace/iotrace/internal/reading/report"
)

func captureCommands() []*cli.Command {
	return []*cli.Command{runCommand(), attachCommand(), ctlCommand(), topCommand(), daemonCommand(), doctorCommand(), {
		Name:   doctor.WorkloadCommand,
		Hidden: true,
		Action: func(c *cli.Context) error { return doctor.Workload(c.Args().First()) },
	}, {
		Name:   writer.Command,
		Hidden: true,
		Action: func(*cli.Context) error { return writer.Serve(os.Stdin, os.Stdout, summarize) },
	}}
}

// summarize prints the report that the capture flag "report" asks for. It is passed to the log writer from here, because
// internal/node may not import internal/reading.
func summarize(w io.Writer, paths []string, top int, verbose bool) error {
	summary, err := analysis.Analyze(analysis.Query{Paths: paths, Top: top, OneNode: true}, findings.New())
	if err != nil {
		return err
	}
	return report.Text(w, summary, report.TextOptions{Verbose: verbose})
}

// noArguments is the Before function of a command that takes only options.
func noArguments(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("%s takes no arguments, but got %q", c.Command.Name, c.Args().First())
	}
	return nil
}

func captureFlagsFlag() cli.Flag {
	return &cli.StringFlag{Name: "flags", Usage: "trace with these capture `FLAGS`; \"iotrace flags\" lists them"}
}

func socketFlag() cli.Flag {
	return &cli.StringFlag{Name: "socket", Usage: "the daemon's socket `PATH`", Value: control.DefaultSocket, EnvVars: []string{"IOTRACE_SOCKET"}}
}

func configFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "config", Usage: usage, DefaultText: config.DefaultPath, EnvVars: []string{"IOTRACE_CONFIG"}}
}
