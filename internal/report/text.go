package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
)

// unnamedRow cannot be mistaken for a path, which is quoted when it has a space.
const unnamedRow = "(no file, or name lost)"

// Text writes the summary as tables.
func Text(out io.Writer, s *analysis.Summary) error {
	w := bufio.NewWriter(out)
	writeState(w, s)
	writeSteps(w, s.Steps)
	writeTasks(w, s)
	writeRanks(w, s)
	writeMounts(w, s)
	writeFiles(w, s)
	return w.Flush()
}

func writeState(w *bufio.Writer, s *analysis.Summary) {
	state := "Trace complete"
	if !s.Complete {
		state = "Trace INCOMPLETE"
	}
	fmt.Fprintf(w, "%s: %s, %s, %s lost\n", state,
		counted(int64(len(s.Tasks)), "task"), counted(s.Events, "event"), count(s.LostEvents))
	for _, problem := range s.Problems {
		fmt.Fprintf(w, "  %s\n", problem)
	}
	if len(s.BlindSpots) > 0 {
		w.WriteString("\nBlind spots\n")
	}
	for _, spot := range s.BlindSpots {
		fmt.Fprintf(w, "  %s\n", spot)
	}
}

func writeSteps(w *bufio.Writer, steps []*analysis.Step) {
	t := table{rows: [][]string{{"STEP", "LOGS", "COMMAND"}}}
	for _, step := range steps {
		const longestCommand = 100
		command := []rune(words(step.Command))
		if len(command) > longestCommand {
			command = append(command[:longestCommand], []rune("...")...)
		}
		logs := fmt.Sprintf("%d of %d", step.Logs, step.Tasks)
		if step.Tasks == 0 {
			logs = fmt.Sprint(step.Logs)
		}
		t.rows = append(t.rows, []string{stepName(step.Job, step.Step), logs, string(command)})
	}
	w.WriteString("\nSteps\n")
	t.write(w)
	for _, step := range steps {
		if step.Flags != "" && step.Flags != "level=typical" {
			fmt.Fprintf(w, "  %s was traced with %s\n", stepName(step.Job, step.Step), word(step.Flags))
		}
	}
}

func writeTasks(w *bufio.Writer, s *analysis.Summary) {
	t := newSumTable(s, []string{"STEP", "TASK", "EXIT"})
	for _, task := range s.Tasks {
		t.add([]string{stepName(task.Job, task.Step), word(task.Label), ending(task)}, &task.Sums)
	}
	if len(s.Tasks) > 1 {
		t.add([]string{"all", "", ""}, &s.Total)
	}
	w.WriteString("\nTasks\n")
	t.write(w)
}

func ending(task *analysis.Task) string {
	switch {
	case !task.Finished:
		return "unfinished"
	case task.Signal != "":
		return task.Signal
	case task.ExitCode != nil:
		return fmt.Sprint(*task.ExitCode)
	default:
		return "unknown"
	}
}

func writeRanks(w *bufio.Writer, s *analysis.Summary) {
	if len(s.Ranks) == 0 {
		return
	}
	t := newSumTable(s, []string{"STEP", "RANK"})
	for _, rank := range s.Ranks {
		t.add([]string{stepName(rank.Job, rank.Step), fmt.Sprint(rank.Rank)}, &rank.Sums)
	}
	w.WriteString("\nRanks\n")
	t.write(w)
}

func writeMounts(w *bufio.Writer, s *analysis.Summary) {
	if len(s.Mounts) == 0 {
		return
	}
	t := newSumTable(s, []string{"TYPE"}, "MOUNT")
	for _, mount := range s.Mounts {
		t.add([]string{word(mount.FSType)}, &mount.Sums, word(mount.Point))
	}
	w.WriteString("\nMounts\n")
	t.write(w)
}

func writeFiles(w *bufio.Writer, s *analysis.Summary) {
	if len(s.Files) < s.FileCount {
		fmt.Fprintf(w, "\nFiles: the top %s of %s (--top 0 lists all)\n", count(int64(len(s.Files))), count(int64(s.FileCount)))
	} else {
		fmt.Fprintf(w, "\nFiles: %s\n", count(int64(s.FileCount)))
	}
	t := newSumTable(s, nil, "PATH")
	for _, file := range s.Files {
		t.add(nil, &file.Sums, fileName(file))
	}
	if s.Unnamed.Calls > 0 {
		t.add(nil, &s.Unnamed, unnamedRow)
	}
	if len(t.rows) > 1 {
		t.write(w)
	}
}

func fileName(file *analysis.File) string {
	name := word(file.Path)
	if file.PathCut {
		name += " (cut)"
	}
	if file.OutsideRoot {
		name += " (outside the task's root)"
	}
	if len(file.FormerPaths) > 0 {
		name += " (was " + words(file.FormerPaths) + ")"
	}
	return name
}

func stepName(job, step analysis.Name) string { return word(job + "." + step) }

func word(name analysis.Name) string { return eventfmt.Quote(string(name)) }

func words(names []analysis.Name) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = word(name)
	}
	return strings.Join(quoted, " ")
}
