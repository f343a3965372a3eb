// Package darshan writes a trace as a Darshan log of format 3.41, or as the text that darshan-dxt-parser makes of one.
package darshan

import (
	"bufio"
	"io"

	"github.com/hpc-iotrace/iotrace/internal/reading/export"
)

// Write writes a binary log. The notes tell the user what was left out, and what the format could not hold.
func Write(w io.Writer, logs *export.Logs) (notes []string, err error) {
	return write(w, logs, (*job).writeBinary)
}

// WriteDXT writes what darshan-dxt-parser prints for the log that Write makes.
func WriteDXT(w io.Writer, logs *export.Logs) (notes []string, err error) {
	return write(w, logs, (*job).writeText)
}

func write(w io.Writer, logs *export.Logs, render func(*job, *bufio.Writer) error) ([]string, error) {
	j := newJob(logs)
	defer j.close()
	if err := logs.Each(j.addLog); err != nil {
		return nil, err
	}
	if err := j.finish(); err != nil {
		return nil, err
	}
	out := bufio.NewWriterSize(w, 1<<16)
	if err := render(j, out); err != nil {
		return nil, err
	}
	return j.notes(), out.Flush()
}
