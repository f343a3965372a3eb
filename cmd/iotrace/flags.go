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
Commas or spaces separate flags, names ignore case, quotes protect a value, and
a level may stand alone. $IOTRACE holds defaults, overridden flag by flag.
Filters choose events: an event must pass them all, and totals count everything.
The text may take %d bytes.

A PATTERN takes sbatch's letters, and a width as in %%4t pads with zeros:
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
		Description: "With FLAGS, prints what they come to on top of $IOTRACE, " +
			"or says what is wrong and exits with status 2.",
		Action: func(c *cli.Context) error {
			if !c.Args().Present() {
				return explainFlags(c.App.Writer)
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

func explainFlags(w io.Writer) error {
	var b strings.Builder
	b.WriteString("Capture flags, for --iotrace=FLAGS, iotrace run --flags FLAGS and $IOTRACE:\n\n")
	for _, flag := range options.Explain() {
		fmt.Fprintf(&b, "  %s\n      %s\n", flag.Syntax, strings.ReplaceAll(flag.Meaning, "; ", ";\n      "))
	}
	fmt.Fprintf(&b, flagsGrammar, options.MaxText)
	_, err := io.WriteString(w, b.String())
	return err
}
