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
		Commands:       slices.Concat(captureCommands(), reading, []*cli.Command{flagsCommand(), manualsCommand()}),
		Action:         noCommand,
		OnUsageError:   usageError,
		ExitErrHandler: func(*cli.Context, error) {}, // the default would exit
	}
	for _, command := range app.Commands {
		command.OnUsageError = usageError
		command.HideHelpCommand = true // "help" may be a log, or a program to trace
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

// optionsFirst moves options ahead of paths, because the parser stops at the first word that is no option.
func optionsFirst(command *cli.Command, args []string) []string {
	var options, paths []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(options, []string{"--"}, paths, args[i+1:])
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			paths = append(paths, arg)
		case arg == "-h" || arg == "--help":
			return []string{arg}
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			options = append(options, arg)
		case i+1 == len(args):
			return append(options, arg) // for the parser to refuse
		default:
			options = append(options, arg, args[i+1])
			i++
		}
	}
	return slices.Concat(options, []string{"--"}, paths)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
