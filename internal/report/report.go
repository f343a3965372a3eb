// Package report writes a summary for a person or for a program.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
)

// Format writes a summary in one way.
type Format func(io.Writer, *analysis.Summary) error

// ParseFormat returns the format of that name.
func ParseFormat(name string) (Format, error) {
	switch strings.ToLower(name) {
	case "text":
		return Text, nil
	case "json":
		return JSON, nil
	}
	return nil, fmt.Errorf("unknown format %q; use text or json", name)
}

// JSON writes the summary as one object.
func JSON(w io.Writer, s *analysis.Summary) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}
