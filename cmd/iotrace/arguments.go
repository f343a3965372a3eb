package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// optionsFirst moves options ahead of paths, because the parser stops at the first word that is not an option.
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
			return append(options, arg) // its value is missing, which the parser reports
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

// chosenFormat returns the value of --format in lower case, or an error if it is not one of formats.
func chosenFormat(c *cli.Context, formats ...string) (string, error) {
	if format := strings.ToLower(c.String("format")); slices.Contains(formats, format) {
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q; use %s", c.String("format"), alternatives(formats))
}

// alternatives joins two or more words as in "a, b or c".
func alternatives(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// checkTop validates --top.
func checkTop(_ *cli.Context, top int) error {
	if top < 0 {
		return fmt.Errorf("--top %d: give a number of files, or 0 for all", top)
	}
	return nil
}
