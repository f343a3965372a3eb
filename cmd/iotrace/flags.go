package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/options"
)

// exitRefused tells the SPANK plugin that the flags are bad, rather than that the check could not run.
const exitRefused = 2

const flagsGrammar = `
Separate flags with commas or spaces, and quote a value that contains either.
Names ignore case, and "terse" is short for "level=terse". $IOTRACE holds your
defaults; a flag on the command line overrides the same flag there. An event is
kept only if it passes every filter, but the totals count every operation.
The flags may be up to %d bytes long.

A PATTERN expands as sbatch's do. A width, as in %%4t, pads with zeros:
  %%j job    %%A array job    %%a array index    %%s step    %%t task
  %%N host   %%u user         %%x job name       %%%% a percent sign

Examples:
  srun --iotrace=terse,report=concise ./app              totals, and a summary
  srun --iotrace=class=data,path=/scratch,slow=10ms ./app    slow transfers there
  srun --iotrace=rank=0,errors,stderr ./app              task 0's failures, live
  srun --iotrace=last=1000 ./app                         what led up to a crash
  srun --iotrace=paused,stack=4 ./app                    call sites of one phase
  srun --iotrace=dir=/scratch/%%u/trace-%%j,name=rank%%4t ./app
  iotrace run --flags 'verbose dir="my traces"' -- ./app
  iotrace flags -- 'Terse, name=%%x-%%t'     check, and print the canonical form
`

func flagsCommand() *cli.Command {
	return &cli.Command{
		Name:      "flags",
		Usage:     "explain the capture flags, or check some",
		UsageText: "iotrace flags [-- FLAGS]",
		Description: "With FLAGS, prints the result of applying them on top of $IOTRACE. " +
			"If they are invalid, says why and exits with status 2.",
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				_, err := io.WriteString(c.App.Writer, explainFlags())
				return err
			}
			defaults := os.Getenv("IOTRACE")
			if _, err := options.Parse(defaults); err != nil {
				return cli.Exit("$IOTRACE: "+err.Error(), exitRefused)
			}
			parsed, err := options.Parse(defaults, strings.Join(c.Args().Slice(), " "))
			if err != nil {
				return cli.Exit(err, exitRefused)
			}
			_, err = fmt.Fprintln(c.App.Writer, parsed)
			return err
		},
	}
}

func explainFlags() string {
	var b strings.Builder
	b.WriteString("Capture flags, for --iotrace=FLAGS, iotrace run --flags FLAGS and $IOTRACE:\n\n")
	for _, flag := range options.Explain() {
		fmt.Fprintf(&b, "  %s\n      %s\n", flag.Syntax, strings.ReplaceAll(flag.Meaning, "; ", ";\n      "))
	}
	return b.String() + fmt.Sprintf(flagsGrammar, options.MaxText)
}
