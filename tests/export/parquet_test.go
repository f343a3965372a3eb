//go:build linux

package export

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func objectsOf(b bench, lines string) (objects []map[string]any) {
	for decoder := json.NewDecoder(strings.NewReader(lines)); decoder.More(); {
		var object map[string]any
		decoder.UseNumber()
		harness.Check(b, decoder.Decode(&object))
		objects = append(objects, object)
	}
	return objects
}

func TestParquetHoldsWhatJSONLDoes(t *testing.T) {
	b := newBench(t)
	log := b.trace("stack=2", `
		for set in $($W call-sets); do mkdir $set; $W calls $set $PWD/$set >/dev/null; done
		odd=$(printf 'a\377\376\n\033[0m<script>')
		$W write "$odd" 3 7 + rename "$odd" "$odd.2" + say "" >/dev/null
		$W descend 100 deep + touch leaf
		$I ctl mark phase one
		$W kill 9 || true`)
	b.export("parquet", "job.parquet", log)

	b.expect("the awkward name", b.query(`SELECT sum(bytes), hex(from_base64(path_base64)) FROM 'job.parquet'
		WHERE op = 'write' AND path_base64 IS NOT NULL GROUP BY ALL`),
		[]string{fmt.Sprintf("21|%X", b.path("a\xff\xfe\n\x1b[0m<script>"))})

	want := objectsOf(b, harness.Logs(log).Read(b, "cat", "--format", "jsonl").Stdout)
	b.query(`COPY (SELECT * REPLACE (epoch_us(time) AS time) FROM 'job.parquet') TO 'rows.json'`)
	got := objectsOf(b, string(b.read(b.path("rows.json"))))
	// DuckDB drops the nanoseconds of a time in UTC.
	times, err := pq.ReadFile[struct {
		Time int64 `parquet:"time"`
	}](b.path("job.parquet"))
	harness.Check(b, err)
	if len(got) != len(want) || len(times) != len(want) || len(want) < 200 {
		t.Fatalf("%d rows and %d times for %d events", len(got), len(times), len(want))
	}
	for i := 0; i < len(want) && !t.Failed(); i++ {
		start, err := time.Parse(time.RFC3339Nano, want[i]["time"].(string))
		harness.Check(b, err)
		b.expect("nanoseconds", times[i].Time, start.UnixNano())
		want[i]["time"] = json.Number(strconv.FormatInt(start.UnixMicro(), 10))
		for key, value := range got[i] {
			if value == nil {
				delete(got[i], key)
			}
		}
		b.expect("a row", got[i], want[i])
	}

	b.expect("the type of time", b.query(`SELECT logical_type LIKE '%isAdjustedToUTC=1%NANOS=NanoSeconds%'
		FROM parquet_schema('job.parquet') WHERE name = 'time'`), []string{"true"})
	b.expect("compression", b.query(`SELECT DISTINCT compression FROM parquet_metadata('job.parquet')`), []string{"ZSTD"})

	columns := b.query(`SELECT column_name FROM (DESCRIBE 'job.parquet')`)
	manual := string(b.read(filepath.Join(harness.Root(b), "docs", "reading.md")))
	_, manual, _ = strings.Cut(manual, "| Key | Value |")
	manual, _, _ = strings.Cut(manual, "\n#")
	cells := regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(manual, -1)
	keys := regexp.MustCompile("`([a-z0-9_]+)`").FindAllStringSubmatch(strings.Join(cells, " "), -1)
	b.expect("the manual has the keys", len(keys) > 50, true)
	for _, key := range keys {
		b.expect("there is a column "+key[1], slices.Contains(columns, key[1]), true)
	}
}

func TestDocumentedQueries(t *testing.T) {
	b := newBench(t)
	b.export("parquet", "job.parquet", b.trace("path="+b.dir, `
		$W write big 100 4096 + read big 50 1024
		RANK=3 $W write small 10 100 + reread small 7 10
		for name in a b b; do test -e lib/$name || true; done`))
	manual := string(b.read(filepath.Join(harness.Root(b), "docs", "export.md")))
	queries := regexp.MustCompile("(?s)```sql\n(.*?);\n```").FindAllStringSubmatch(manual, -1)
	checks := []struct {
		of   string // the query's result is the table q
		want []string
	}{
		{"SELECT path, op, total, calls, typical, seconds > 0 FROM q", []string{
			b.path("big|write|409600|100|4096|true"), b.path("big|read|51200|50|1024|true"),
			b.path("small|write|1000|10|100|true"), b.path("small|read|70|7|10|true"),
		}},
		{"SELECT rank, total, seconds > 0 FROM q ORDER BY total", []string{"3|1070|true", "NULL|460800|true"}},
		{"SELECT op, sum(total), max(epoch_us(second) % 1000000) FROM q GROUP BY op ORDER BY op", []string{"read|51270|0", "write|410600|0"}},
		{"FROM q", []string{b.path("lib|3|2")}},
		{"FROM q", []string{b.path("small|6|7")}},
	}
	if len(queries) != len(checks) {
		t.Fatalf("the manual has %d queries, want %d", len(queries), len(checks))
	}
	for i, check := range checks {
		b.expect(queries[i][1], b.query("CREATE TABLE q AS\n"+queries[i][1]+";\n"+check.of), check.want)
	}
}

// So many names end a row group early.
func TestParquetOfSeveralRowGroups(t *testing.T) {
	b := newBench(t)
	b.export("parquet", "job.parquet", b.trace("path="+b.dir, `
		$W write f 10000 1; i=0; while [ $i -lt 70000 ]; do test -e m$i || i=$((i + 1)); done; $W read f 10000 1`))
	b.expect("several groups", b.query(`SELECT num_row_groups > 1 FROM parquet_file_metadata('job.parquet')`), []string{"true"})
	b.expect("names", b.query(`SELECT count(*), count(DISTINCT path) FROM 'job.parquet' WHERE errno = 'ENOENT'`), []string{"70000|70000"})
	b.expect("transfers", b.query(`SELECT op, count(*), sum("offset") FROM 'job.parquet' WHERE bytes = 1 GROUP BY op ORDER BY op`),
		[]string{"read|10000|49995000", "write|10000|49995000"})
}

func TestParquetOwnsUpToGaps(t *testing.T) {
	b := newBench(t)
	good := b.trace("", "$W write good 5 100")
	whole := b.read(b.trace("", "$W write other 1 1"))
	cut, junk := b.write("cut.iot", whole[:len(whole)-5]), b.write("junk.iot", []byte("no log"))
	const complete = `SELECT decode(value) FROM parquet_kv_metadata('job.parquet') WHERE key = 'iotrace.complete'`

	b.export("parquet", "job.parquet", good)
	b.expect("complete", b.query(complete), []string{"true"})

	said := b.export("parquet", "job.parquet", junk, cut, good)
	b.expectText(said, junk+": unreadable")
	b.expectText(said, cut+": unfinished")
	b.expect("complete", b.query(complete), []string{"false"})
	b.expect("problems", b.query(`SELECT decode(value)->>'$[*].kind' FROM parquet_kv_metadata('job.parquet')
		WHERE key = 'iotrace.problems'`), []string{"[unreadable unfinished]"})
	b.expect("the good log", b.query(`SELECT sum(bytes) FROM 'job.parquet' WHERE path LIKE '%/good'`), []string{"500"})

	b.expectText(b.export("parquet", "job.parquet", b.trace("terse", "$W write good 5 100")), "1 of 1 logs are terse")
}
