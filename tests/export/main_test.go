//go:build linux

// Package export checks the exports of real traces with the tools that they are made for.
package export

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
