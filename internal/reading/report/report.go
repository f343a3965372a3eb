// Package report writes a summary for a person or for a program.
package report

import (
	"encoding/json"
	"io"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/diff"
)

// JSON writes a summary or a comparison as one object.
func JSON[T *analysis.Summary | *diff.Diff](w io.Writer, result T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
