//go:build linux && guest

// Package guest holds the tests that need a known kernel, or a machine to themselves. The build tag keeps them off real
// ones.
package guest

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func workload(t *testing.T, steps string) []string {
	t.Helper()
	return append([]string{harness.Workload(t)}, strings.Fields(steps)...)
}

// dirOnXFS returns a new folder on the guest's second disk.
func dirOnXFS(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/xfs", "")
	harness.Check(t, err)
	return dir
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
