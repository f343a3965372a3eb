//go:build linux

package capture

import (
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func closesUnder(t *testing.T, logs harness.Logs, dir string) []string {
	t.Helper()
	implicit := logs.Events(t).Under(dir).Op("close").Where(func(e harness.Event) bool { return e.Call != "close" })
	return column(implicit, callAndPaths)
}

func TestExitClosesWhatIsLeftOpen(t *testing.T) {
	for name, ending := range map[string]string{"exit": "exit 0", "killed": "kill 9"} {
		t.Run(name, func(t *testing.T) {
			dir := harness.TempDir(t)
			// Threads that end share the descriptors, and close none.
			cmd, logs := harness.Shared(t).Prepare(t, dir, "", workload(t, "hold low 20 + hold high 900 + threads 3 thread- 1 1 + "+ending)...)
			harness.Start(t, cmd).Wait(t)

			equal(t, "closes", closesUnder(t, logs, dir), []string{"exit " + dir + "/low", "exit " + dir + "/high"})
		})
	}
}

func TestExecClosesMarkedDescriptorsOrSaysItCannotSee(t *testing.T) {
	for _, exec := range []string{"exec", "thread-exec"} {
		t.Run(exec, func(t *testing.T) {
			dir := harness.TempDir(t)
			logs, _ := trace(t, dir, "",
				"hold-cloexec first 20 + hold kept 21 + hold-cloexec second 300 + "+exec+" "+harness.Workload(t)+" again write-fd 21 1 5")

			log := harness.OpenLog(t, logs.Only(t))
			want, unseen := []string{"exit " + dir + "/kept"}, []int64{2}
			if probes := log.Header().Probes; slices.Contains(probes, "exec-closes") || slices.Contains(probes, "fentry-exec-closes") {
				want, unseen = append([]string{"execve " + dir + "/first", "execve " + dir + "/second"}, want...), nil
			}
			equal(t, "closes", closesUnder(t, logs, dir), want)
			equal(t, "closes in the blind spot", unseenCloses(log.Footer()), unseen)
		})
	}
}

func TestExecThatClosesNothingIsNoBlindSpot(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "", "hold kept 21 + exec "+harness.Workload(t)+" again exit 0")

	equal(t, "closes", closesUnder(t, logs, dir), []string{"exit " + dir + "/kept"})
	equal(t, "closes in the blind spot", unseenCloses(harness.Footer(t, logs.Only(t))), nil)
}

func unseenCloses(footer *tracelog.Footer) (counts []int64) {
	for _, spot := range footer.BlindSpots {
		if spot.ID == "implicit-closes" {
			counts = append(counts, spot.Count)
		}
	}
	return counts
}
