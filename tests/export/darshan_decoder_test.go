//go:build linux

package export

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const posixModule, lustreModule, dxtModule, heatmapModule = 1, 8, 10, 15

// posixCounters names the counters of a record, as darshan-parser does but for "POSIX_".
var posixCounters = func() []string {
	names := strings.Fields(`OPENS FILENOS DUPS READS WRITES SEEKS STATS MMAPS FSYNCS FDSYNCS RENAME_SOURCES RENAME_TARGETS
		RENAMED_FROM MODE BYTES_READ BYTES_WRITTEN MAX_BYTE_READ MAX_BYTE_WRITTEN CONSEC_READS CONSEC_WRITES SEQ_READS SEQ_WRITES
		RW_SWITCHES MEM_NOT_ALIGNED MEM_ALIGNMENT FILE_NOT_ALIGNED FILE_ALIGNMENT MAX_READ_TIME_SIZE MAX_WRITE_TIME_SIZE`)
	for _, verb := range []string{"READ", "WRITE"} {
		for _, bucket := range strings.Fields("0_100 100_1K 1K_10K 10K_100K 100K_1M 1M_4M 4M_10M 10M_100M 100M_1G 1G_PLUS") {
			names = append(names, "SIZE_"+verb+"_"+bucket)
		}
	}
	for _, pattern := range []string{"STRIDE%d_STRIDE", "STRIDE%d_COUNT", "ACCESS%d_ACCESS", "ACCESS%d_COUNT"} {
		for i := range 4 {
			names = append(names, fmt.Sprintf(pattern, i+1))
		}
	}
	return append(names, "FASTEST_RANK", "FASTEST_RANK_BYTES", "SLOWEST_RANK", "SLOWEST_RANK_BYTES")
}()

type darshanKey struct {
	Name string
	Rank int64
}

type posixRecord struct {
	ID       uint64
	Rank     int64
	Counters [69]int64
	Times    struct {
		FirstStart, LastEnd                          [4]float64 // open, read, write, close
		Read, Write, Meta, LongestRead, LongestWrite float64
		Fastest, Slowest, TimeVariance, ByteVariance float64
	}
}

type dxtSegment struct {
	Offset, Length int64
	Start, End     float64
}

// darshanLog is a decoded log. It shares no code with the exporter.
type darshanLog struct {
	partial uint64
	job     struct {
		UID, Start, StartNanos, End, EndNanos, Ranks, ID int64
		Metadata                                         [1024]byte
	}
	commandAndMounts []string
	records          map[darshanKey]*posixRecord
	writes, reads    map[darshanKey][]dxtSegment
	heatWritten      map[int64][]int64 // by rank
	layouts          map[darshanKey]lustreRecord
}

type lustreRecord struct {
	Components []lustreComponent
	Targets    []int64
}

type lustreComponent struct {
	Size, Count, Pattern, Flags, Start, End, Mirror int64
	Pool                                            [16]byte
}

func decodeDarshan(t *testing.T, data []byte) *darshanLog {
	t.Helper()
	read := func(r io.Reader, into any) { harness.Check(t, binary.Read(r, binary.LittleEndian, into)) }
	type place struct{ At, Size int64 }
	var header struct {
		Version            [8]byte
		Magic, Compression int64
		Partial            uint64
		Names              place
		Modules            [64]place
		Versions           [64]uint32
	}
	read(bytes.NewReader(data), &header)
	sameInDarshan(t, "header", []any{string(header.Version[:5]), header.Magic, header.Compression}, []any{"3.41\x00", int64(6567223), int64(0)})
	next := int64(binary.Size(header))
	inflate := func(p place) *bytes.Buffer {
		var plain bytes.Buffer
		if p.Size > 0 {
			sameInDarshan(t, "start of a region", p.At, next)
			next += p.Size
			r, err := zlib.NewReader(bytes.NewReader(data[p.At:next]))
			harness.Check(t, err)
			_, err = plain.ReadFrom(r)
			harness.Check(t, err)
		}
		return &plain
	}
	module := func(slot int, version uint32) *bytes.Buffer {
		if header.Modules[slot].Size > 0 {
			sameInDarshan(t, "version of a module", header.Versions[slot], version)
		}
		return inflate(header.Modules[slot])
	}

	log := &darshanLog{
		partial: header.Partial, records: map[darshanKey]*posixRecord{}, heatWritten: map[int64][]int64{},
		writes: map[darshanKey][]dxtSegment{}, reads: map[darshanKey][]dxtSegment{}, layouts: map[darshanKey]lustreRecord{},
	}
	job := inflate(place{next, header.Names.At - next})
	if job.Len() > 4096 {
		t.Fatalf("the job record has %d bytes", job.Len())
	}
	read(job, &log.job)
	log.commandAndMounts = strings.Split(strings.TrimSuffix(job.String(), "\x00"), "\n")
	names := map[uint64]string{}
	for r := inflate(header.Names); r.Len() > 0; {
		var id uint64
		read(r, &id)
		name, err := r.ReadString(0)
		harness.Check(t, err)
		names[id] = name[:len(name)-1]
	}
	for r := module(posixModule, 4); r.Len() > 0; {
		record := new(posixRecord)
		read(r, record)
		key := darshanKey{names[record.ID], record.Rank}
		if key.Name == "" || log.records[key] != nil || key.Rank >= log.job.Ranks {
			t.Fatalf("record %v is nameless, repeated or of no rank", key)
		}
		log.records[key] = record
	}
	for r := module(lustreModule, 2); r.Len() > 0; {
		var lead struct {
			ID                        uint64
			Rank, Components, Targets int64
		}
		read(r, &lead)
		record := lustreRecord{make([]lustreComponent, lead.Components), make([]int64, lead.Targets)}
		read(r, record.Components)
		read(r, record.Targets)
		log.layouts[darshanKey{names[lead.ID], lead.Rank}] = record
	}
	for r := module(dxtModule, 1); r.Len() > 0; {
		var lead struct {
			ID            uint64
			Rank, Shared  int64
			Host          [64]byte
			Writes, Reads int64
		}
		read(r, &lead)
		key, segments := darshanKey{names[lead.ID], lead.Rank}, make([]dxtSegment, lead.Writes+lead.Reads)
		read(r, segments)
		log.writes[key] = append(log.writes[key], segments[:lead.Writes]...)
		log.reads[key] = append(log.reads[key], segments[lead.Writes:]...)
	}
	for r := module(heatmapModule, 1); r.Len() > 0; {
		var lead struct {
			ID       uint64
			Rank     int64
			Width    float64
			Bins     int64
			Pointers [2]int64
		}
		read(r, &lead)
		sameInDarshan(t, "name of a heat map", names[lead.ID], "heatmap:POSIX")
		bins := make([]int64, 2*lead.Bins)
		read(r, bins)
		log.heatWritten[lead.Rank] = bins[:lead.Bins]
	}
	sameInDarshan(t, "end of the last region", next, int64(len(data)))
	return log
}

func sameInDarshan[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expect checks the counters that want names, as NAME=VALUE words.
func (l *darshanLog) expect(t *testing.T, name string, rank int64, want string) *posixRecord {
	t.Helper()
	record := l.records[darshanKey{name, rank}]
	if record == nil {
		t.Fatalf("no record of %s for rank %d", name, rank)
	}
	got := map[string]string{}
	for i, counter := range posixCounters {
		got[counter] = fmt.Sprint(record.Counters[i])
	}
	for word := range strings.FieldsSeq(want) {
		if counter, value, _ := strings.Cut(word, "="); got[counter] != value {
			t.Errorf("%s, rank %d: %s = %s, want %s", name, rank, counter, got[counter], value)
		}
	}
	return record
}
