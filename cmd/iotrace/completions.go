package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// The scripts list every command and option, so that pressing Tab runs no program.

const bashScript = `_iotrace() {
	local word=${COMP_WORDS[COMP_CWORD]} choices=
	if ((COMP_CWORD == 1)); then
		choices='%s --help --version'
	elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]]; then
		case ${COMP_WORDS[1]} in
%s		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _iotrace iotrace
`

const zshScript = `#compdef iotrace
if ((CURRENT == 2)); then
	local -a subcommands=(
%s	)
	_describe command subcommands
	return
fi
shift words
((CURRENT--))
case $words[1] in
%sesac
`

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func bashCompletion(commands []*cli.Command) string {
	var names []string
	var cases strings.Builder
	for _, command := range commands {
		names = append(names, command.Name)
		options := []string{"--help"}
		for _, flag := range command.VisibleFlags() {
			for _, name := range flag.Names() {
				options = append(options, dashed(name))
			}
		}
		fmt.Fprintf(&cases, "\t\t%s) choices='%s' ;;\n", command.Name, strings.Join(options, " "))
	}
	return fmt.Sprintf(bashScript, strings.Join(names, " "), &cases)
}

func zshCompletion(commands []*cli.Command) string {
	escape := strings.NewReplacer("'", `'\''`, "`", "", "[", `\[`, "]", `\]`, ":", `\:`).Replace
	var names, cases strings.Builder
	for _, command := range commands {
		fmt.Fprintf(&names, "\t\t'%s:%s'\n", command.Name, escape(command.Usage))
		fmt.Fprintf(&cases, "%s) _arguments -S --help", command.Name)
		for _, flag := range command.VisibleFlags() {
			var meaning, value string
			if described, ok := flag.(cli.DocGenerationFlag); ok {
				if meaning = escape(described.GetUsage()); described.TakesValue() {
					value = ":value:_files"
				}
			}
			for _, name := range flag.Names() {
				fmt.Fprintf(&cases, " \\\n\t'%s[%s]%s'", dashed(name), meaning, value)
			}
		}
		cases.WriteString(" '*:file:_files' ;;\n")
	}
	return fmt.Sprintf(zshScript, &names, &cases)
}
