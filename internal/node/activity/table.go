// Package activity is the table of running jobs' I/O rates. The daemon computes it from two snapshots, and sends it to
// `iotrace top`.
package activity

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
)

// MaxInterval is the longest refresh interval that `iotrace top` accepts.
const MaxInterval = time.Minute

// Snapshot holds the counters, at one moment, of the jobs that one user may see.
type Snapshot struct {
	Time time.Time
	Jobs []Job
}

// Job is the traced part of one job on this node.
type Job struct {
	ID, Name, User string
	UID            int
	Mounts         collector.Mounts // the sums of all its steps, including those that have ended
	Steps          []Step
}

// Step is one open capture.
type Step struct {
	Name    string
	Capture *collector.Capture // identifies the step, since two may have the same name
	collector.Live
}

// View chooses a table's rows and their order.
type View struct{ By, Sort string }

var groupings = []string{"job", "task", "file"}

// Orders lists the values of View.Sort.
var Orders = []string{"bandwidth", "read", "write", "ops", "meta", "flight", "name"}

// Check returns an error if the grouping or the order is unknown.
func (v View) Check() error {
	if !slices.Contains(groupings, v.By) {
		return fmt.Errorf("--by must be one of %s, not %.40q", strings.Join(groupings, ", "), v.By)
	}
	if !slices.Contains(Orders, v.Sort) {
		return fmt.Errorf("--sort must be one of %s, not %.40q", strings.Join(Orders, ", "), v.Sort)
	}
	return nil
}

// Row is a job, a task or a file.
type Row struct {
	Job, Name, User, Step, Path string
	UID, Task                   int64
	Total, Recent               collector.Figures // since tracing began; since the previous snapshot

	InFlight               int64 // calls that have not returned yet
	Longest                int64 // the age of the oldest of them, in nanoseconds
	LongestOp, LongestPath string
}

// Table is the rows of one view.
type Table struct {
	View
	Window  time.Duration // the time that Recent covers; zero if there was no earlier snapshot
	Rows    []*Row
	Omitted int // rows that did not fit the reply
}

// Rate turns a count from Recent into a count per second.
func (t *Table) Rate(recent int64) float64 {
	if t.Window <= 0 {
		return 0
	}
	return math.Round(float64(recent)/t.Window.Seconds()*10) / 10
}

func (r *Row) addCalls(calls ...collector.Call) {
	for _, call := range calls {
		if r.InFlight++; int64(call.Age) >= r.Longest {
			r.Longest, r.LongestOp, r.LongestPath = int64(call.Age), call.Op.String(), call.Path
		}
	}
}

type jobKey struct {
	id  string
	uid int
}

func makeTable(view View, before, now Snapshot) *Table {
	t := &Table{View: view}
	if before.Time.IsZero() {
		before = now
	}
	t.Window = now.Time.Sub(before.Time)
	jobs, steps := map[jobKey]Job{}, map[*collector.Capture]Step{}
	for _, job := range before.Jobs {
		jobs[jobKey{job.ID, job.UID}] = job
		for _, step := range job.Steps {
			steps[step.Capture] = step
		}
	}
	for _, job := range now.Jobs {
		template := Row{Job: job.ID, User: job.User, UID: int64(job.UID)}
		switch view.By {
		case "job":
			t.Rows = append(t.Rows, jobRow(template, job, jobs[jobKey{job.ID, job.UID}]))
		case "task":
			for _, step := range job.Steps {
				t.Rows = append(t.Rows, taskRows(template, step, steps[step.Capture])...)
			}
		default:
			t.Rows = append(t.Rows, fileRows(template, job, steps)...)
		}
	}
	slices.SortFunc(t.Rows, view.compare)
	return t
}

func jobRow(r Row, job, before Job) *Row {
	r.Name, r.Total = job.Name, job.Mounts.Figures()
	r.Recent = r.Total.Since(before.Mounts.Figures())
	for _, step := range job.Steps {
		for _, task := range step.Tasks {
			r.addCalls(task.InFlight...)
		}
	}
	return &r
}

func taskRows(template Row, step, before Step) (rows []*Row) {
	for i, task := range step.Tasks {
		r := template
		r.Step, r.Task, r.Total = step.Name, int64(task.Task), task.Mounts.Figures()
		// Tasks have the same index in both snapshots. One that has started since then is only in the later one.
		if r.Recent = r.Total; i < len(before.Tasks) {
			r.Recent = r.Total.Since(before.Tasks[i].Mounts.Figures())
		}
		r.addCalls(task.InFlight...)
		rows = append(rows, &r)
	}
	return rows
}

func fileRows(template Row, job Job, before map[*collector.Capture]Step) []*Row {
	rows := map[string]*Row{}
	rowOf := func(path string) *Row {
		if rows[path] == nil {
			template.Path = path
			rows[path] = new(template)
		}
		return rows[path]
	}
	for _, step := range job.Steps {
		for path, file := range step.Files {
			r := rowOf(path)
			r.Total, r.Recent = r.Total.Plus(file.Total), r.Recent.Plus(file.Moved.Since(before[step.Capture].Files[path].Moved))
		}
		for _, task := range step.Tasks {
			for _, call := range task.InFlight {
				if call.Path != "" {
					rowOf(call.Path).addCalls(call)
				}
			}
		}
	}
	return slices.Collect(maps.Values(rows))
}

// sortKeys has the figure by which each of Orders ranks rows, if it ranks them by one.
var sortKeys = map[string]func(collector.Figures) int64{
	"bandwidth": func(f collector.Figures) int64 { return f.Read + f.Written },
	"read":      func(f collector.Figures) int64 { return f.Read },
	"write":     func(f collector.Figures) int64 { return f.Written },
	"ops":       func(f collector.Figures) int64 { return f.Operations },
	"meta":      func(f collector.Figures) int64 { return f.Metadata },
}

func (v View) compare(a, b *Row) int {
	order := 0
	if key := sortKeys[v.Sort]; key != nil {
		order = cmp.Or(cmp.Compare(key(b.Recent), key(a.Recent)), cmp.Compare(key(b.Total), key(a.Total)))
	} else if v.Sort == "flight" {
		order = cmp.Compare(b.Longest, a.Longest)
	}
	return cmp.Or(order, compareNumerals(a.Job, b.Job), compareNumerals(a.Step, b.Step), cmp.Compare(a.Task, b.Task),
		cmp.Compare(a.Path, b.Path), cmp.Compare(a.UID, b.UID))
}

// compareNumerals orders decimal ids by value without parsing them, since a step may also be called "batch".
func compareNumerals(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
