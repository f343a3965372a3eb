//go:build !linux

package main

import "github.com/urfave/cli/v2"

// captureCommands returns none: only Linux can record, while any system can read the logs.
func captureCommands() []*cli.Command { return nil }
