package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

func filterFlags() []cli.Flag {
	return append(scopeFlags(),
		&cli.StringSliceFlag{Name: "pid", Usage: "only these `PROCESSES`"},
		&cli.StringSliceFlag{Name: "op", Usage: "only these `OPERATIONS`, such as read,write"})
}

const pathUsage = "only files at or under these `PATHS`, which may be patterns such as '*.h5'"

// scopeFlags are the filters that cat, report and export have in common.
func scopeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "step", Usage: "only these `STEPS`, such as 0,batch or 1234.0"},
		&cli.StringSliceFlag{Name: "task", Usage: "only these `TASKS`, such as 0-3,8"},
		&cli.StringSliceFlag{Name: "path", Usage: pathUsage},
		&cli.StringFlag{Name: "since", Usage: "only from `TIME` on: an RFC 3339 time, or the time since the trace began, such as 1.5s"},
		&cli.StringFlag{Name: "until", Usage: "only up to `TIME`"},
	}
}

func parseFilter(c *cli.Context) (*analysis.Filter, error) {
	var f analysis.Filter
	if c.IsSet("step") {
		f.Steps = c.StringSlice("step")
	}
	for _, folder := range c.StringSlice("path") {
		f.AddFolder(folder)
	}
	return &f, errors.Join(
		parseFlag(c, "task", c.StringSlice, options.ParseRanges, &f.Tasks),
		parseFlag(c, "pid", c.StringSlice, options.ParseRanges, &f.PIDs),
		parseFlag(c, "op", c.StringSlice, analysis.ParseOps, &f.Ops),
		parseFlag(c, "since", c.String, analysis.ParseMoment, &f.Since),
		parseFlag(c, "until", c.String, analysis.ParseMoment, &f.Until))
}

func parseFlag[Text, Value any](c *cli.Context, name string, get func(string) Text, parse func(Text) (Value, error), into *Value) (err error) {
	if !c.IsSet(name) {
		return nil
	}
	if *into, err = parse(get(name)); err != nil {
		return fmt.Errorf("--%s: %w", name, err)
	}
	return nil
}
