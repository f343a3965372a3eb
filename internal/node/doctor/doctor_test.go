//go:build linux

package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestRecentEnough(t *testing.T) {
	for release, want := range map[string]bool{
		"5.14.0-70.13.1.el9_0.x86_64": true, "6.1.0-18-amd64": true, "7.0-rc1": true, "4.18.0-553.66.1.el8_10.x86_64": true,
		"4.18.0-513.5.1.el8_9.x86_64": false, "5.13.19": false, "4.19.0-600-amd64": false, "3.10.0-1160.el7.x86_64": false,
	} {
		if got := recentEnough(release); got != want {
			t.Errorf("%s: got %v", release, got)
		}
	}
}

func TestWrongSumsAreRefused(t *testing.T) {
	s := sums{}
	file := &tracelog.File{Path: "/data"}
	s.add("/data", file, tracelog.OpOpen, tracelog.Counts{Calls: 1})
	s.add("/data", file, tracelog.OpWrite, tracelog.Counts{Calls: 7, Bytes: 28672})
	s.add("/data", &tracelog.File{Path: "/other"}, tracelog.OpWrite, tracelog.Counts{Calls: 1, Bytes: 4096})
	if err := s.compare("totals"); err == nil || !strings.Contains(err.Error(), "7 calls and 28672 bytes, not 8 and 32768") {
		t.Errorf("got %v", err)
	}
}

// These are the probes that RHEL 8.10 has, and its reasons for the rest.
func TestAbsentProbesOfRHEL8(t *testing.T) {
	p := probes{
		on:      []string{loader.ProbeSyscalls, loader.ProbeFentryFaults, loader.ProbeFentryExecCloses},
		missing: map[string]string{loader.ProbeURing: loader.ErrNoURing.Error(), loader.ProbeFentryAIO: loader.ErrOtherLayout.Error()},
	}
	if got := fmt.Sprint(p.checkURing()); !strings.Contains(got, "no job can use it") || strings.Contains(got, "boot") {
		t.Errorf("io_uring: %s", got)
	}
	if got := fmt.Sprint(p.checkFentry()); !strings.Contains(got, "does not keep the data") || !strings.Contains(got, "RHEL 9") || strings.Contains(got, "RHEL's") {
		t.Errorf("fentry: %s", got)
	}
}
