//go:build linux

package report

import (
	"testing"
	"time"
)

const mpirun = "mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n 4 "

func TestPhasesBelongToTheRankThatMarkedThem(t *testing.T) {
	j := newJob(t)
	// Each rank begins only when the one before it has reached its second phase.
	j.prepare(`cat >rank.sh <<'END'
r=$OMPI_COMM_WORLD_RANK
[ $r = 0 ] || $W await b.$((r - 1))
$I ctl mark a; $W write a.$r 2 1048576
$I ctl mark b; $W write b.$r 4 1048576; sleep 0.2
$I ctl mark c; $W write c.$r 6 1048576
END`)
	logs, _ := j.trace("", mpirun+"sh -e rank.sh")
	r := j.report(logs, "--path", j.dir)
	written, began := map[string]int64{}, time.Duration(0)
	for _, p := range r.Phases {
		if p.Name == "" {
			continue
		}
		written[p.Name] = p.BytesWritten >> 20
		j.between("the start of "+p.Name, began+1, p.Began, r.Wall)
		if began = p.Began; p.Name == "b" {
			j.between("its duration", 200*time.Millisecond, p.Duration, r.Wall-p.Began)
		}
	}
	j.equal("MiB", written, map[string]int64{"a": 8, "b": 16, "c": 24})
}

func TestAKilledRankIsShown(t *testing.T) {
	for _, flags := range []string{"", "terse", "class=data", "paused", "slow=1h", "last=5", "path=/nowhere"} {
		t.Run(flags, func(t *testing.T) {
			j := newJob(t)
			// Rank 2 dies last, or mpirun would end the others. Rank 1 loses only a child.
			j.prepare(`cat >rank.sh <<'END'
r=$OMPI_COMM_WORLD_RANK
echo $$ >new.$r; mv new.$r pid.$r
case $r in
1) $W kill 9 || true ;;
2) for o in 0 1 3; do $W await pid.$o; while kill -0 $(cat pid.$o); do sleep 0.05; done; done; exec $W kill 9 ;;
esac
END`)
			logs, _ := j.trace(flags, mpirun+"sh -e rank.sh || true")
			r, fine := j.report(logs), new(0)
			j.equal("ranks", r.Ranks, []ending{{0, fine, ""}, {1, fine, ""}, {2, nil, "SIGKILL"}, {3, fine, ""}})
			j.equal("killed processes", len(r.Killed), 2)
			j.says(logs, "killed by SIGKILL")
			j.says(logs, ": rank 2 of")
			j.says(logs, ": a child of rank 1 of", "--verbose")
		})
	}
}
