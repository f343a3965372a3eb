//go:build linux

package main

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

type rates struct {
	InCalls  float64 `json:"elapsed_bytes_per_s"`
	InBursts float64 `json:"burst_bytes_per_s"`
}

// compare sets a program's own rate and time in I/O beside the unfiltered report. lane is "read", "write" or "mapped".
func compare(t harness.T, logs harness.Logs, lane string, rate float64, took time.Duration) comparison {
	var r struct {
		Complete bool
		Wall     float64 `json:"wall_ns"`
		InCalls  float64 `json:"elapsed_io_ns"`
		InBursts float64 `json:"burst_ns"`
		Data     struct{ Profile map[string]rates }
	}
	if logs.Decode(t, &r, "report", "--format", "json"); !r.Complete {
		t.Fatalf("the trace in %s is incomplete", logs)
	}
	ours := r.Data.Profile[lane]
	c := comparison{
		figure{rate, ours.InCalls, ours.InBursts, ours.InCalls},
		figure{float64(took) / r.Wall, r.InCalls / r.Wall, r.InBursts / r.Wall, r.InCalls / r.Wall},
	}
	// These are the text report's rules: see "Time" in docs/report.md.
	if ours.InBursts > 0 && ours.InBursts < 0.9*ours.InCalls {
		c.rate.shown = ours.InBursts
	}
	if c.share.inBursts > c.share.inCalls+0.05 {
		c.share.shown = c.share.inBursts
	}
	return c
}
