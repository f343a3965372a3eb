// Package report writes a summary for a person or for a program.
package report

import (
	"encoding/json"
	"io"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
)

// JSON writes the summary as one object.
func JSON(w io.Writer, s *analysis.Summary) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}
