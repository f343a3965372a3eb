// Command iotrace records the file I/O of Slurm tasks and other commands, and reads the logs.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/version"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func main() {
	os.Exit(execute(os.Args, os.Stdout, os.Stderr))
}

// execute runs a command line and returns its exit status.
func execute(args []string, stdout, stderr io.Writer) int {
	reading := []*cli.Command{catCommand(), reportCommand(), diffCommand(), exportCommand()}
	app := &cli.App{
		Name:           "iotrace",
		HelpName:       "iotrace",
		Usage:          "trace the file I/O of Slurm jobs and other commands",
		Version:        fmt.Sprintf("%s (commit %s, log format %d)", version.String(), version.Commit(), tracelog.FormatVersion),
		Writer:         stdout,
		ErrWriter:      stderr,
		Commands:       slices.Concat(captureCommands(), reading, []*cli.Command{flagsCommand(), {Name: "write-manuals", Hidden: true, Action: writeManuals}}),
		Action:         noCommand,
		OnUsageError:   usageError,
		ExitErrHandler: func(*cli.Context, error) {}, // the default handler would call os.Exit
	}
	for _, command := range app.Commands {
		command.OnUsageError = usageError
		command.HideHelpCommand = true // "help" may be the name of a log, or of a program to trace
		// The other commands take no paths, or take a command line whose options must stay where they are.
		if len(args) > 1 && command.HasName(args[1]) && (slices.Contains(reading, command) || command.Name == "attach") {
			args = slices.Concat(args[:2], optionsFirst(command, args[2:]))
		}
	}

	err := app.Run(args)
	if err == nil {
		return 0
	}
	if message := err.Error(); message != "" {
		// Some causes, such as the verifier's log, take several lines.
		lines := strings.Split(message, "\n")
		for i, line := range lines {
			lines[i] = eventfmt.Printable(strings.ReplaceAll(line, "\t", "    "))
		}
		fmt.Fprintln(stderr, "iotrace:", strings.Join(lines, "\n"))
	}
	if coder, ok := errors.AsType[cli.ExitCoder](err); ok {
		return coder.ExitCode()
	}
	return 1
}

func noCommand(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("unknown command %q; `iotrace --help` lists them", c.Args().First())
	}
	return cli.ShowAppHelp(c)
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w; see `%s --help`", err, c.Command.HelpName)
}
