package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// abi says how a kernel entry point receives 64-bit arguments.
type abi struct {
	goarch       string
	splits       bool // in two registers
	alignedPairs bool // of which the first is even
}

var abis = []abi{{"amd64", false, false}, {"386", true, false}, {"arm64", false, false}, {"arm", true, true}}

// specFields maps a role to its field of struct call_spec.
var specFields = map[string]string{
	"fd": "Fd", "dir": "Fd", "path": "Path", "fd2": "Fd2", "dir2": "Fd2", "path2": "Path2",
	"size": "Size", "size64": "Size", "count": "Size", "off": "Offset", "off64": "Offset", "pos": "Offset",
	"iov": "Pointer", "offp": "Pointer", "offp2": "Pointer2", "arg": "Arg",
}

func syscallTables(t *table) []byte {
	var b bytes.Buffer
	b.WriteString(banner + "package loader\n\nvar syscallsByArch = map[string]map[int]baseCallSpec{\n")
	found := map[string]bool{}
	for _, a := range abis {
		numbers := syscallNumbers(a.goarch)
		fmt.Fprintf(&b, "%q: {\n", a.goarch)
		for _, c := range t.calls {
			for _, entry := range c.syscalls {
				name, only, _ := strings.Cut(entry, "@")
				number, ok := numbers[name]
				if !ok || c.shape == notASyscall || (only != "" && only != a.goarch) {
					continue
				}
				found[entry] = true
				fmt.Fprintf(&b, "%s: {%s}, // %s\n", number, a.spec(t, c), name)
			}
		}
		b.WriteString("},\n")
	}
	b.WriteString("}\n")
	for _, c := range t.calls {
		for _, entry := range c.syscalls {
			if c.shape != notASyscall && !found[entry] {
				log.Fatalf("no ABI has the system call %s", entry)
			}
		}
	}
	return b.Bytes()
}

// spec writes the fields of a call's struct call_spec. Registers count from 1, so that 0 means absent.
func (a abi) spec(t *table, c call) string {
	opID := 0
	if i := slices.IndexFunc(t.ops, func(o op) bool { return o.name == c.op }); i >= 0 {
		opID = t.ops[i].id
	} else if c.op != "-" {
		log.Fatalf("%s: unknown op %s", c.name(), c.op)
	}
	spec := fmt.Sprintf("Call: %d, Op: %d, Shape: %d", c.id, opID, slices.Index(t.shapes, c.shape)+1)
	register := 1
	for _, role := range c.roles {
		wide := strings.HasSuffix(role, "64")
		if wide && a.alignedPairs && register%2 == 0 {
			register++
		}
		field, ok := specFields[role]
		if ok {
			spec += fmt.Sprintf(", %s: %d", field, register)
		} else if role != "_" {
			log.Fatalf("%s: unknown role %s", c.name(), role)
		}
		register++
		if a.splits && (wide || role == "pos") {
			spec += fmt.Sprintf(", %sHigh: %d", field, register)
		}
		if role == "pos" || (wide && a.splits) {
			register++
		}
	}
	return spec
}

// syscallNumbers reads an ABI's numbers from golang.org/x/sys, so that none is typed by hand.
func syscallNumbers(goarch string) map[string]string {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output()
	if err != nil {
		log.Fatalf("finding golang.org/x/sys: %v", err)
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "zsysnum_linux_"+goarch+".go"))
	if err != nil {
		log.Fatal(err)
	}
	numbers := map[string]string{}
	for _, m := range regexp.MustCompile(`SYS_(\w+) += (\d+)`).FindAllStringSubmatch(string(text), -1) {
		numbers[strings.ToLower(m[1])] = m[2]
	}
	return numbers
}
