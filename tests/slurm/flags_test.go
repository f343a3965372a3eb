//go:build linux

package slurm_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestBadFlagsAreRefusedAtSubmission(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"srun":      "srun --iotrace=bogus=terse touch ran",
		"sbatch":    "sbatch --iotrace=bogus=terse --wrap 'touch ran'",
		"directive": `printf '#!/bin/sh\n#SBATCH --iotrace=bogus=terse\ntouch ran\n' | sbatch`,
		"salloc":    "salloc --iotrace=bogus=terse touch ran",
		"no shell":  "srun --iotrace='bogus=$(touch ran)' true",
	} {
		t.Run(name, func(t *testing.T) {
			s := login(t)
			result := s.start(line).Wait(t)
			if result.Status == 0 || !strings.Contains(result.Stderr, `unknown flag "bogus"`) {
				t.Errorf("status %#x, and:\n%s", result.Status, result.Stderr)
			}
			if strings.Contains(s.run("squeue -h -t all -o %Z").Stdout, s.dir+"\n") {
				t.Error("Slurm has the job")
			}
			expect(t, "the folder", s.run("ls -A").Stdout, "")
		})
	}
}

func TestWithoutTheBinaryTheDaemonChecksTheFlags(t *testing.T) {
	t.Parallel()
	s := login(t)
	// A login node with the plugin alone: only the submitting side reads this configuration.
	s.run(`mkdir etc && cp "$SLURM_CONF" etc && sed 's|$| bin=/not/installed|' "${SLURM_CONF%/*}/plugstack.conf" > etc/plugstack.conf`)
	result := s.run("SLURM_CONF=$PWD/etc/slurm.conf srun --iotrace=bogus=terse $W touch ran")
	expectOneNotice(t, result.Stderr, `unknown flag "bogus"`)
	s.expectFiles("etc", "ran")
}

func TestDirAndName(t *testing.T) {
	t.Parallel()
	s := login(t)
	result := s.run(`mkdir sub && srun -N2 -n2 -J fit --chdir=sub --iotrace='dir="my logs/%u-%x",name=%N.%j.%s.%3t' true`)
	job := strings.TrimSpace(s.run("squeue -h -t all -n fit -o %A | sort -n | tail -n 1").Stdout)
	dir := "sub/my logs/" + lab.User.Name + "-fit"
	s.expectLogs(dir, "0/n1."+job+".0.000.iot", "0/n2."+job+".0.001.iot")
	expect(t, "notices", notices(result.Stderr), []string{"logs are in " + s.path(dir)})
}

func TestArrayLetters(t *testing.T) {
	t.Parallel()
	s := login(t)
	array := s.submit("--array=0,7 --iotrace=dir=logs/%A_%a,name=t", "srun true")
	s.finish(array, "COMPLETED")
	var want []string
	for _, index := range []int{0, 7} {
		want = append(want, fmt.Sprintf("%s_%d/batch/t.iot", array, index), fmt.Sprintf("%s_%d/0/t.iot", array, index))
	}
	s.expectLogs("logs", want...)
}

func TestOptionOverridesTheVariableFlagByFlag(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run("IOTRACE=dir=default,name=default srun --iotrace=name=chosen true")
	s.expectLogs("default", "0/chosen.iot")
}

func TestInnerOptionOverridesTheJobs(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.finish(s.submit("--iotrace=dir=outer,name=t", "srun true", "srun --iotrace=dir=inner,name=t true"), "COMPLETED")
	s.expectLogs("outer", "batch/t.iot", "0/t.iot")
	s.expectLogs("inner", "1/t.iot")
}

func TestLogsAreWrittenWithTheUsersRights(t *testing.T) {
	t.Parallel()
	s := login(t)
	for name, group := range map[string]int{"project": int(lab.User.Project), "closed": 0} {
		harness.Check(t, os.Mkdir(s.path(name), 0o700))
		harness.Check(t, os.Chown(s.path(name), 0, group))
		harness.Check(t, os.Chmod(s.path(name), 0o770))
	}
	s.run("srun --iotrace=dir=project/logs,name=t true")
	s.expectLogs("project/logs", "0/t.iot")

	result := s.run("srun --iotrace=dir=closed/logs $W say ran")
	expect(t, "standard output", result.Stdout, "ran\n")
	expectOneNotice(t, result.Stderr, "closed/logs", "permission denied")
	expect(t, "files in the closed folder", harness.Logs(s.path("closed")).Paths(t), nil)
}

func expectOneNotice(t *testing.T, output string, parts ...string) {
	t.Helper()
	found := notices(output)
	if len(found) != 1 {
		t.Fatalf("want one line from iotrace in:\n%s", output)
	}
	for _, part := range parts {
		if !strings.Contains(found[0], part) {
			t.Errorf("%q lacks %q", found[0], part)
		}
	}
}
