//go:build linux

package slurm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/duckdb"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestExportUnderSrun(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run("srun -N2 -n3 --iotrace=dir=logs " + writeByRank("f"))
	command := func(format, out string) string {
		return fmt.Sprintf("%s export --format %s -o %s logs", harness.Iotrace(s), format, out)
	}
	events := harness.Logs(s.path("logs")).CompleteReport(s).Events
	expectEverything := func(pattern string) {
		t.Helper()
		expect(s, "writes in "+pattern, duckdb.Query(s, s.dir, fmt.Sprintf(`SELECT task, count(*), sum(bytes) FROM '%s'
			WHERE op = 'write' GROUP BY task ORDER BY task`, pattern)), []string{"0|1|1000", "1|2|2000", "2|3|3000"})
		expect(s, "events in "+pattern, duckdb.Query(s, s.dir, "SELECT count(*) FROM '"+pattern+"'"), []string{fmt.Sprint(events)})
	}

	// More tasks than logs; then fewer, over those parts.
	for _, tasks := range []int{4, 2} {
		s.run(fmt.Sprintf("srun -N2 -n%d %s", tasks, command("parquet", "events")))
		var parts []string
		for task := range tasks {
			parts = append(parts, fmt.Sprintf("part-%05d.parquet", task))
		}
		s.expectLogs("events", parts...)
		expectEverything("events/*.parquet")
		expect(s, "parts with events", duckdb.Query(s, s.dir,
			`SELECT count(*) FROM parquet_file_metadata('events/*.parquet') WHERE num_rows > 0`), []string{fmt.Sprint(min(tasks, 3))})
	}

	job := s.submit("-N2 -n2", command("parquet", "batch.parquet"),
		`srun sh -c '`+command("perfetto", "task$SLURM_PROCID.pftrace")+`'`)
	s.finish(job, "COMPLETED")
	expectEverything("batch.parquet")
	expect(s, "who wrote a trace", strings.Fields(s.run("ls *.pftrace").Stdout), []string{"task0.pftrace"})

	s.run("salloc -N2 -n2 " + command("parquet", "salloc.parquet"))
	expectEverything("salloc.parquet")
}
