package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

func ctlCommand() *cli.Command {
	return &cli.Command{
		Name:      "ctl",
		Usage:     "pause, resume or mark a running trace, or dump its flight recorder",
		ArgsUsage: "pause | resume | mark TEXT | dump",
		Description: "Run inside a traced task, this acts on that task. In an untraced process it does nothing.\n" +
			"To act on a job from outside, run it on the job's node with --job.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "job", Aliases: []string{"j"}, Usage: "act on `JOB[.STEP]`; for \"iotrace run\" that is its process id"},
			&cli.StringFlag{Name: "task", Usage: "with --job, act only on task `N`"},
			socketFlag(),
		},
		Action: sendControl,
	}
}

func sendControl(c *cli.Context) error {
	action, text := c.Args().First(), strings.Join(c.Args().Tail(), " ")
	switch {
	case !slices.Contains([]string{"pause", "resume", "mark", "dump"}, action):
		return fmt.Errorf("ctl takes pause, resume, mark TEXT or dump, not %q", action)
	case action == "mark" && (text == "" || len(text) > control.MaxMark):
		return fmt.Errorf("mark takes a text of 1 to %d bytes", control.MaxMark)
	case action != "mark" && text != "":
		return fmt.Errorf("%s takes no text, but got %q", action, text)
	case c.IsSet("task") && !c.IsSet("job"):
		return errors.New("--task needs --job")
	}
	if c.IsSet("job") {
		job, step, _ := strings.Cut(c.String("job"), ".")
		_, err := control.Call(c.String("socket"), control.Request("ctl").
			Add("action", action).Add("text", text).Add("job", job).Add("step", step).Add("task", c.String("task")))
		return err
	}
	// A script must work the same with and without --iotrace, so this is not an error.
	if !isTraced() {
		_, err := fmt.Fprintln(c.App.ErrWriter, "iotrace: ctl did nothing: this process is not traced; from outside a job, use --job")
		return err
	}
	if text != "" {
		action += "/" + text
	}
	_ = unix.Access(control.Prefix+action, unix.F_OK) // the BPF program reads the path; the call always fails with ENOTDIR
	return nil
}

// isTraced sends the command "ping". If this process is traced, the BPF program answers with SIGWINCH.
func isTraced() bool {
	answer := make(chan os.Signal, 1)
	signal.Notify(answer, unix.SIGWINCH)
	_ = unix.Access(control.Prefix+"ping", unix.F_OK)
	// The signal has arrived when the call returns, and Stop waits until Go has delivered it to the channel.
	signal.Stop(answer)
	select {
	case <-answer:
		return true
	case <-time.After(50 * time.Millisecond):
		return false
	}
}
