package report

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

func TestOneScreenHoweverLargeTheJob(t *testing.T) {
	sums := analysis.Sums{Calls: 4098, Opens: 1, Mappings: 1, Faults: 4096}
	s := &analysis.Summary{Total: sums, Data: analysis.Data{Group: analysis.Group{Sums: sums}}, FileCount: 1000}
	for i := range 1000 {
		name := analysis.Name(fmt.Sprint("/", strings.Repeat("long/", 100), i))
		s.Problems = append(s.Problems, analysis.Problem{Log: "a.iot", Kind: "damaged"})
		s.Steps = append(s.Steps, &analysis.Step{Command: []analysis.Name{name}, Balance: &analysis.Balance{}})
		s.Tasks = append(s.Tasks, &analysis.Task{})
		s.Mounts = append(s.Mounts, &analysis.Mount{Point: name, Sums: sums})
		s.Files = append(s.Files, &analysis.File{Path: name, Sums: sums})
		s.DataFiles = s.Files
		s.Warnings, s.Killed = append(s.Warnings, "a warning"), append(s.Killed, analysis.Killed{Program: name, Signal: "SIGKILL"})
		s.NotChecked = append(s.NotChecked, analysis.NotChecked{ID: fmt.Sprint("finding-", i), Reason: fmt.Sprint("reason ", i%7)})
		s.Findings = append(s.Findings, analysis.Finding{Message: name, Advice: "Do less."})
	}
	var out strings.Builder
	if err := Text(&out, s, TextOptions{}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	for _, line := range lines {
		if len(line) > screenWidth {
			t.Errorf("too wide: %s", line)
		}
	}
	// A mapped file must not show as a bare zero.
	if len(lines) > 45 || !strings.Contains(out.String(), "4,096") {
		t.Errorf("%d lines:\n%s", len(lines), &out)
	}
}

func TestEveryJSONKeyIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../../docs/report.md")
	if err != nil {
		t.Fatal(err)
	}
	var check func(reflect.Type)
	check = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice:
			check(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if !field.IsExported() || key == "-" {
					continue
				}
				if !field.Anonymous && !strings.Contains(string(doc), "`"+key+"`") {
					t.Errorf("docs/report.md lacks %q of %s", key, of)
				}
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[analysis.Summary]())
}
