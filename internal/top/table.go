// Package top is `iotrace top`: the table that the daemon makes of two looks at its jobs, and the client that shows it.
package top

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

// Snapshot is the jobs that one user may see, at one time.
type Snapshot struct {
	Time time.Time
	Jobs []Job
}

// Job is what is traced of one job on this node.
type Job struct {
	ID, Name, User string
	UID            int
	Mounts         collector.Mounts // of all its steps, also those that have ended
	Steps          []Step
}

// Step is one open capture.
type Step struct {
	Name    string
	Capture *collector.Capture // tells it from others of the same name
	collector.Live
}

// View chooses a table's rows and their order.
type View struct{ By, Sort string }

var (
	groupings = []string{"job", "task", "file"}
	orders    = []string{"bandwidth", "read", "write", "ops", "meta", "flight", "name"}
)

// Check refuses a view that does not exist.
func (v View) Check() error {
	if !slices.Contains(groupings, v.By) {
		return fmt.Errorf("top goes by one of %s, not %.40q", strings.Join(groupings, ", "), v.By)
	}
	if !slices.Contains(orders, v.Sort) {
		return fmt.Errorf("top sorts by one of %s, not %.40q", strings.Join(orders, ", "), v.Sort)
	}
	return nil
}

// row is a job, a task or a file.
type row struct {
	job, name, user, step, path string
	uid, task                   int64
	total, recent               collector.Figures

	inFlight               int64
	longest                int64 // nanoseconds
	longestOp, longestPath string
}

type table struct {
	View
	window  time.Duration // that recent figures cover; zero if there was no look before
	rows    []*row
	omitted int
}

func (t *table) rate(recent int64) float64 {
	if t.window <= 0 {
		return 0
	}
	return math.Round(float64(recent)/t.window.Seconds()*10) / 10
}

func (r *row) addCall(call collector.Call) {
	if r.inFlight++; int64(call.Age) >= r.longest {
		r.longest, r.longestOp, r.longestPath = int64(call.Age), call.Op.String(), call.Path
	}
}

type jobKey struct {
	id  string
	uid int
}

func makeTable(view View, before, now Snapshot) *table {
	t := &table{View: view}
	if before.Time.IsZero() {
		before = now
	}
	t.window = now.Time.Sub(before.Time)
	jobs, steps := map[jobKey]Job{}, map[*collector.Capture]Step{}
	for _, job := range before.Jobs {
		jobs[jobKey{job.ID, job.UID}] = job
		for _, step := range job.Steps {
			steps[step.Capture] = step
		}
	}
	for _, job := range now.Jobs {
		blank := row{job: job.ID, user: job.User, uid: int64(job.UID)}
		switch view.By {
		case "job":
			t.rows = append(t.rows, jobRow(blank, job, jobs[jobKey{job.ID, job.UID}]))
		case "task":
			for _, step := range job.Steps {
				t.rows = append(t.rows, taskRows(blank, step, steps[step.Capture])...)
			}
		default:
			t.rows = append(t.rows, fileRows(blank, job, steps)...)
		}
	}
	slices.SortFunc(t.rows, view.compare)
	return t
}

func jobRow(r row, job, before Job) *row {
	r.name, r.total = job.Name, job.Mounts.Figures()
	r.recent = r.total.Since(before.Mounts.Figures())
	for _, step := range job.Steps {
		for _, task := range step.Tasks {
			for _, call := range task.InFlight {
				r.addCall(call)
			}
		}
	}
	return &r
}

func taskRows(blank row, step, before Step) (rows []*row) {
	for i, task := range step.Tasks {
		r := blank
		r.step, r.task, r.total = step.Name, int64(task.Task), task.Mounts.Figures()
		// A capture's tasks keep their order.
		if r.recent = r.total; i < len(before.Tasks) {
			r.recent = r.total.Since(before.Tasks[i].Mounts.Figures())
		}
		for _, call := range task.InFlight {
			r.addCall(call)
		}
		rows = append(rows, &r)
	}
	return rows
}

func fileRows(blank row, job Job, before map[*collector.Capture]Step) []*row {
	rows := map[string]*row{}
	rowOf := func(path string) *row {
		if rows[path] == nil {
			blank.path = path
			rows[path] = new(blank)
		}
		return rows[path]
	}
	for _, step := range job.Steps {
		for path, file := range step.Files {
			r := rowOf(path)
			r.total, r.recent = r.total.Plus(file.Total), r.recent.Plus(file.Moved.Since(before[step.Capture].Files[path].Moved))
		}
		for _, task := range step.Tasks {
			for _, call := range task.InFlight {
				if call.Path != "" {
					rowOf(call.Path).addCall(call)
				}
			}
		}
	}
	return slices.Collect(maps.Values(rows))
}

func (v View) weigh(f collector.Figures) int64 {
	switch v.Sort {
	case "bandwidth":
		return f.Read + f.Written
	case "read":
		return f.Read
	case "write":
		return f.Written
	case "ops":
		return f.Operations
	case "meta":
		return f.Metadata
	}
	return 0
}

func (v View) compare(a, b *row) int {
	if v.Sort == "flight" && a.longest != b.longest {
		return cmp.Compare(b.longest, a.longest)
	}
	return cmp.Or(
		cmp.Compare(v.weigh(b.recent), v.weigh(a.recent)), cmp.Compare(v.weigh(b.total), v.weigh(a.total)),
		compareNumerals(a.job, b.job), compareNumerals(a.step, b.step), cmp.Compare(a.task, b.task),
		cmp.Compare(a.path, b.path), cmp.Compare(a.uid, b.uid))
}

func compareNumerals(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
