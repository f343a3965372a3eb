package main

import "github.com/urfave/cli/v2"

func captureCommands() []*cli.Command { return nil }
