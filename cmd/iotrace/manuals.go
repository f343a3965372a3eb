package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/version"
)

// writeManuals fills a folder such as /usr/share with man pages and completions, for `make install` and `make package`.
func writeManuals(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New("write-manuals takes one folder")
	}
	commands := slices.DeleteFunc(c.App.VisibleCommands(), func(command *cli.Command) bool { return command.Name == "help" })
	files := map[string]string{
		"man/man1/iotrace.1":                  mainPage(c.App, commands),
		"bash-completion/completions/iotrace": bashCompletion(commands),
		"zsh/site-functions/_iotrace":         zshCompletion(commands),
	}
	for _, command := range commands {
		files["man/man1/iotrace-"+command.Name+".1"] = commandPage(command)
	}
	for name, text := range files {
		path := filepath.Join(c.Args().First(), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// roff escapes text for a man page, so that none of its lines is read as a formatting request.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n\\&").Replace(text)
}

func pageHead(name, summary, synopsis string) string {
	return fmt.Sprintf(".TH %s 1 \"\" \"iotrace %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n",
		strings.ToUpper(name), version.String(), name, roff(summary), roff(synopsis))
}

func mainPage(app *cli.App, commands []*cli.Command) string {
	var b strings.Builder
	b.WriteString(pageHead(app.Name, app.Usage, "iotrace [--help | --version | COMMAND [OPTIONS] [ARGUMENTS]]") + ".SH COMMANDS\n")
	for _, command := range commands {
		fmt.Fprintf(&b, ".TP\n.BR iotrace\\-%s (1)\n%s\n", command.Name, roff(command.Usage))
	}
	return b.String()
}

func commandPage(command *cli.Command) string {
	synopsis := cmp.Or(command.UsageText, "iotrace "+command.Name+" [OPTIONS] "+command.ArgsUsage)
	var b strings.Builder
	b.WriteString(pageHead("iotrace-"+command.Name, command.Usage, synopsis))
	if command.Description != "" {
		fmt.Fprintf(&b, ".SH DESCRIPTION\n%s\n", roff(command.Description))
	}
	for i, flag := range command.VisibleFlags() {
		if i == 0 {
			b.WriteString(".SH OPTIONS\n")
		}
		names, meaning, _ := strings.Cut(flag.String(), "\t")
		fmt.Fprintf(&b, ".TP\n\\fB%s\\fR\n%s\n", roff(names), roff(meaning))
	}
	if command.Name == "flags" {
		fmt.Fprintf(&b, ".SH CAPTURE FLAGS\n.nf\n%s\n.fi\n", roff(explainFlags()))
	}
	return b.String() + ".SH SEE ALSO\n.BR iotrace (1)\n"
}
