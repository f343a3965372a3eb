//go:build linux

// Command workload makes exactly known system calls, for tests to compare with a trace.
//
//	workload STEP [ARG...] [+ STEP [ARG...]]...
//
// Steps run in order on the main thread, and the first failure ends the program with status 99. In an argument,
// {NAME} stands for that environment variable: "out.{SLURM_PROCID}". Without arguments it lists the steps.
//
// Besides its steps, the program touches only what Go's runtime reads in /proc and /sys.
package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const failureStatus = 99

type step struct {
	usage string // the arguments; a last one ending in "..." takes the rest of the command line, "+" included
	help  string
	run   func(args []string)
}

var steps = map[string]step{}

func register(name, usage, help string, run func(args []string)) {
	if _, taken := steps[name]; taken {
		fail("two steps are called %q", name)
	}
	steps[name] = step{usage, help, run}
}

// Locking during init keeps main on the thread whose id is the pid.
func init() { runtime.LockOSThread() }

func main() {
	if len(os.Args) == 1 {
		for _, name := range slices.Sorted(maps.Keys(steps)) {
			fmt.Printf("%-36s %s\n", name+" "+steps[name].usage, steps[name].help)
		}
		os.Exit(failureStatus)
	}
	runSteps(expand(os.Args[1:]))
}

func runSteps(words []string) {
	for len(words) > 0 {
		name, rest := words[0], words[1:]
		s, ok := steps[name]
		if !ok {
			fail("no step %q", name)
		}
		count := len(strings.Fields(s.usage))
		if strings.HasSuffix(s.usage, "...") {
			count = max(count, len(rest))
		}
		if len(rest) < count || len(rest) > count && rest[count] != "+" {
			fail("usage: %s %s", name, s.usage)
		}
		s.run(rest[:count])
		words = rest[min(count+1, len(rest)):]
	}
}

func expand(words []string) []string {
	variable := regexp.MustCompile(`\{[A-Z_]+\}`)
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = variable.ReplaceAllStringFunc(word, func(match string) string {
			value, ok := os.LookupEnv(strings.Trim(match, "{}"))
			if !ok {
				fail("%s is not in the environment", match)
			}
			return value
		})
	}
	return out
}

func fail(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "workload: "+format+"\n", args...)
	os.Exit(failureStatus)
}

func check(err error) {
	if err != nil {
		_, file, line, _ := runtime.Caller(1)
		fail("%s:%d: %v", file, line, err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		_, file, line, _ := runtime.Caller(1)
		fail("%s:%d: %v", file, line, err)
	}
	return value
}

func number(text string) int { return must(strconv.Atoi(text)) }
