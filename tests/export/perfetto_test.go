//go:build linux

package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// proto is a message's values by field. The numbers used with it are those of Perfetto's .proto files.
type proto struct {
	numbers map[protowire.Number]uint64
	bytes   map[protowire.Number][][]byte
}

func (b bench) proto(data ...[]byte) proto {
	p := proto{map[protowire.Number]uint64{}, map[protowire.Number][][]byte{}}
	for rest := slices.Concat(data...); len(rest) > 0; {
		field, kind, size := protowire.ConsumeField(rest)
		harness.Check(b, protowire.ParseError(size))
		if value := rest[protowire.SizeTag(field):size]; kind == protowire.VarintType {
			p.numbers[field], _ = protowire.ConsumeVarint(value)
		} else {
			inner, _ := protowire.ConsumeBytes(value)
			p.bytes[field] = append(p.bytes[field], inner)
		}
		rest = rest[size:]
	}
	return p
}

func (p proto) text(field protowire.Number) string { return string(slices.Concat(p.bytes[field]...)) }

type slice struct {
	kind, track     uint64 // 1 begins, 2 ends, 3 is an instant
	name, trackName string
	start, duration int64
	arguments       map[string]any
}

// slicesOf pairs ends with beginnings as Perfetto does: by time, on a stack for each track.
func (b bench) slicesOf(path string) (whole []slice) {
	var parts []slice
	tracks, interned := map[uint64]string{}, map[[2]uint64]string{}
	for _, data := range b.proto(b.read(path)).bytes[1] {
		packet := b.proto(data)
		for table, entries := range b.proto(packet.bytes[12]...).bytes {
			for _, data := range entries {
				interned[[2]uint64{uint64(table), b.proto(data).numbers[1]}] = b.proto(data).text(2)
			}
		}
		if track := b.proto(packet.bytes[60]...); track.numbers[1] != 0 {
			tracks[track.numbers[1]] = tracks[track.numbers[5]] + "/" + track.text(2) + b.proto(track.bytes[3]...).text(6)
		}
		if event := b.proto(packet.bytes[11]...); event.numbers[9] != 0 {
			s := slice{event.numbers[9], event.numbers[11], interned[[2]uint64{2, event.numbers[10]}], tracks[event.numbers[11]],
				int64(packet.numbers[8]), 0, map[string]any{}}
			for _, data := range event.bytes[4] {
				argument := b.proto(data).numbers
				name := interned[[2]uint64{3, argument[1]}]
				if s.arguments[name] = int64(argument[4]); argument[17] != 0 {
					s.arguments[name] = interned[[2]uint64{29, argument[17]}]
				}
			}
			parts = append(parts, s)
		}
	}
	slices.SortStableFunc(parts, func(x, y slice) int { return cmp.Compare(x.start, y.start) })
	open := map[uint64][]int{}
	for _, s := range parts {
		switch stack := open[s.track]; s.kind {
		case 2:
			begun := &whole[stack[len(stack)-1]]
			begun.duration, open[s.track] = s.start-begun.start, stack[:len(stack)-1]
			continue
		case 1:
			open[s.track] = append(stack, len(whole))
		}
		whole = append(whole, s)
	}
	return whole
}

func TestPerfetto(t *testing.T) {
	b := newBench(t)
	log := b.trace("", `$W write f 64 4096 + threads 3 t 5 10; $I ctl mark reading
		`+harness.Tool(b, "fio")+` --name=f --filename=f --size=256k --bs=4k --thread --ioengine=libaio --iodepth=8`)
	b.export("perfetto", "job.pftrace", log, b.write("junk.iot", nil))
	events := harness.Logs(log).Events(b)
	task := "/" + events[0].Label

	var got, want, instants []string
	lanes, threads := map[uint64]bool{}, map[string]int64{}
	var written, read int64
	for _, s := range b.slicesOf(b.path("job.pftrace")) {
		path, _ := s.arguments["path"].(string)
		bytes, _ := s.arguments["bytes"].(int64)
		switch {
		case s.name == "unreadable":
			b.expect("the problem's track", s.trackName, "/what this trace lacks")
			fallthrough
		case s.name == "reading":
			instants = append(instants, fmt.Sprint(s.name, s.kind))
		case s.name == "write" && path == b.path("f"):
			b.expect("offset", s.arguments["offset"], written)
			written += bytes
		case s.name == "write" && strings.HasPrefix(path, b.path("t")):
			// The workload names each file for the thread that writes it.
			b.expect(s.trackName+" writes "+path, strings.HasSuffix(s.trackName, " "+strings.TrimPrefix(path, b.path("t"))), true)
			threads[s.trackName] += bytes
		case s.arguments["call"] == "libaio":
			b.expect(s.trackName+" is a lane", strings.HasSuffix(s.trackName, " async"), true)
			lanes[s.track], read = true, read+bytes
		}
		if strings.HasPrefix(s.trackName, task) {
			got = append(got, fmt.Sprint(s.start, s.duration, path))
		}
	}
	b.expect("bytes written and read", []int64{written, read}, []int64{64 * 4096, 64 * 4096})
	b.expect("bytes by thread", slices.Collect(maps.Values(threads)), []int64{50, 50, 50})
	b.expect("instants", instants, []string{"unreadable3", "reading3"})
	b.expect("lanes, at a queue depth of 8", len(lanes), 8)

	// Slices that overlapped on one track would have each other's ends.
	for _, e := range events {
		want = append(want, fmt.Sprint(e.Time.UnixNano(), e.Duration, e.Path))
	}
	b.expect("starts and durations", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}
