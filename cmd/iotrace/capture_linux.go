package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/hpc-iotrace/iotrace/internal/config"
	"github.com/hpc-iotrace/iotrace/internal/control"
	"github.com/hpc-iotrace/iotrace/internal/writer"
)

func captureCommands() []*cli.Command {
	return []*cli.Command{runCommand(), attachCommand(), ctlCommand(), topCommand(), daemonCommand(), doctorCommand(), doctorWorkloadCommand(), {
		Name:   writer.Command,
		Hidden: true,
		Action: func(*cli.Context) error { return writer.Serve(os.Stdin, os.Stdout) },
	}}
}

func socketFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "socket", Usage: "the daemon's socket `PATH`", Value: control.DefaultSocket, EnvVars: []string{"IOTRACE_SOCKET"},
	}
}

func configFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "config", Usage: usage, DefaultText: config.DefaultPath, EnvVars: []string{"IOTRACE_CONFIG"}}
}
