//go:build linux

// Package duckdb queries Parquet exports with DuckDB.
package duckdb

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Query runs sql in dir, and returns a line for each row, with "|" between its values.
func Query(t harness.T, dir, sql string) []string {
	t.Helper()
	cmd := exec.Command(program(t), sql)
	cmd.Dir = dir
	var rows []string
	for line := range strings.Lines(harness.Start(t, cmd).Succeed(t).Stdout) {
		rows = append(rows, strings.TrimSuffix(line, "\n"))
	}
	return rows
}

// program is told by scripts/test.sh, because sudo changes the home that holds the cache.
func program(t harness.T) string {
	t.Helper()
	if path := os.Getenv("IOTRACE_TEST_DUCKDB"); path != "" {
		return path
	}
	build := exec.Command(filepath.Join(harness.Root(t), "scripts", "build-duckdb.sh"))
	return strings.TrimSpace(harness.Start(t, build).Succeed(t).Stdout)
}
