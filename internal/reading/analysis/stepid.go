package analysis

import (
	"cmp"
	"fmt"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// StepID tells steps apart. Each attempt of a requeued job has steps of its own, though Slurm numbers them alike.
type StepID struct {
	Job     Name `json:"job"`
	Step    Name `json:"step"`
	Attempt int  `json:"attempt"`

	element Name // the job's id as squeue shows that of an array's element, or empty
}

// StepOf returns the step to which a log belongs.
func StepOf(h *tracelog.Header) StepID {
	id := StepID{Job: Name(h.Job), Step: Name(h.Step), Attempt: h.Attempt}
	if h.ArrayJob != "" {
		id.element = Name(h.ArrayJob + "_" + h.ArrayTask)
	}
	return id
}

// Title names the step as sacct does, as in 812.0 or 810_2.batch. A later attempt adds its number: 812.0#1.
func (id StepID) Title() Name {
	title := cmp.Or(id.element, id.Job) + "." + id.Step
	if id.Attempt > 0 {
		title += Name(fmt.Sprint("#", id.Attempt))
	}
	return title
}

// Compare puts an attempt's numbered steps in numeric order, after named steps such as "batch".
func (id StepID) Compare(other StepID) int {
	return cmp.Or(compareNumbers(id.Job, other.Job), cmp.Compare(id.element, other.element),
		cmp.Compare(id.Attempt, other.Attempt), compareNumbers(id.Step, other.Step))
}
