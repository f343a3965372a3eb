package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
)

const notASyscall = "-"

type op struct {
	id                int
	name, class, kind string
}

type call struct {
	id        int
	syscalls  []string
	op, shape string
	roles     []string
}

func (c call) name() string {
	name, _, _ := strings.Cut(c.syscalls[0], "@")
	return name
}

type table struct {
	ops    []op
	calls  []call
	shapes []string
}

// namedCalls returns the first row of each call id, which gives the call its name.
func (t *table) namedCalls() []call {
	return slices.CompactFunc(slices.Clone(t.calls), func(a, b call) bool { return a.id == b.id })
}

func readTable(path string) *table {
	text, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	t := new(table)
	for i, line := range strings.Split(string(text), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if err := t.addRow(words); err != nil {
			log.Fatalf("%s:%d: %v", path, i+1, err)
		}
	}
	return t
}

func (t *table) addRow(words []string) error {
	if len(words) < 5 {
		return fmt.Errorf("too few columns in %q", words)
	}
	id, err := strconv.Atoi(words[1])
	if err != nil {
		return err
	}
	switch words[0] {
	case "op":
		t.ops = append(t.ops, op{id, words[2], words[3], words[4]})
	case "call":
		c := call{id, strings.Split(words[2], ","), words[3], words[4], words[5:]}
		t.calls = append(t.calls, c)
		if c.shape != notASyscall && !slices.Contains(t.shapes, c.shape) {
			t.shapes = append(t.shapes, c.shape)
		}
	default:
		return fmt.Errorf("neither an op nor a call: %q", words)
	}
	return nil
}
