//go:build linux

package main

import "os"

func init() {
	register("export", "NAME VALUE", "set a variable for later programs", func(args []string) { check(os.Setenv(args[0], args[1])) })
	register("clear-environment", "", "give later programs no variables", func([]string) { os.Clearenv() })
}
