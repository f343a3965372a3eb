package darshan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zlib"
)

// The wording is darshan-dxt-parser's, since scripts match it.
const (
	rule      = "# -------------------------------------------------------\n"
	stars     = "# ***************************************************\n"
	dxtTitles = "# Module    Rank  Wt/Rd  Segment          Offset       Length    Start(s)      End(s)"
	// The parser's warning goes on to name Darshan's memory limit as the cause, which would be wrong here.
	partialWarning = "\n# *WARNING*: The DXT_POSIX module contains incomplete data!\n"
)

// writeText prints the finished regions, so that the two formats cannot disagree.
func (j *job) writeText(out *bufio.Writer) error {
	out.Write(j.preamble())
	if j.dxt.size() == 0 {
		out.WriteString("\n# no DXT module data available for this Darshan log.\n")
		return nil
	}
	out.WriteString("\n" + stars + "# DXT_POSIX module data\n" + stars)
	if j.gaps.lacksEvents() {
		out.WriteString(partialWarning)
	}
	inflater, err := zlib.NewReader(bufio.NewReaderSize(j.dxt.reader(), 1<<16))
	if err != nil {
		return err
	}
	in, header := bufio.NewReader(inflater), make([]byte, dxtHeaderSize)
	for {
		if _, err := io.ReadFull(in, header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := j.printRecord(out, header, in); err != nil {
			return err
		}
	}
}

func (j *job) preamble() []byte {
	b := fmt.Appendf(nil, "# darshan log version: %s\n# compression method: ZLIB\n", formatVersion)
	b = fmt.Appendf(b, "# exe: %s\n# uid: %d\n# jobid: %d\n", j.command(), j.lead.UID, j.number())
	// It rounds as Darshan does, which subtracts two times in floating point.
	moment := func(name string, nanoseconds int64) float64 {
		t := time.Unix(0, nanoseconds)
		b = fmt.Appendf(b, "# %s_time: %d\n# %[1]s_time_asci: %[3]s\n", name, t.Unix(), t.Format(time.ANSIC))
		return float64(t.Unix()) + seconds(int64(t.Nanosecond()))
	}
	start, end := moment("start", j.start), moment("end", j.end)
	b = fmt.Appendf(b, "# nprocs: %d\n# run time: %.4f\n", j.ranks, end-start)
	for _, pair := range j.metadata() {
		b = fmt.Appendf(b, "# metadata: %s = %s\n", pair[0], pair[1])
	}
	b = fmt.Appendf(b, "\n# log file regions\n%s# header: %d bytes (uncompressed)\n", rule, headerSize)
	b = fmt.Appendf(b, "# job data: %d bytes (compressed)\n# record table: %d bytes (compressed)\n", j.description.size(), j.names.size())
	for _, m := range j.modules() {
		b = fmt.Appendf(b, "# %s module: %d bytes (compressed), ver=%d\n", m.name, m.data.size(), m.version)
	}
	b = append(b, "\n# mounted file systems (mount point and fs type)\n"+rule...)
	for _, m := range j.mountTable {
		b = fmt.Appendf(b, "# mount entry:\t%s\t%s\n", m.point, m.fsType)
	}
	return b
}

func (j *job) printRecord(out *bufio.Writer, header []byte, in io.Reader) error {
	id, rank := order.Uint64(header), intAt(header, 1)
	host, counts := bytes.TrimRight(header[3*8:][:hostSize], "\x00"), header[3*8+hostSize:]
	name, place := escape(j.files[id].path), &mount{point: "UNKNOWN", fsType: "UNKNOWN"}
	if i := slices.IndexFunc(j.mountTable, func(m *mount) bool { return strings.HasPrefix(name, m.point) }); i >= 0 {
		place = j.mountTable[i]
	}
	b := fmt.Appendf(nil, "\n# DXT, file_id: %d, file_name: %s\n# DXT, rank: %d, hostname: %s\n", id, name, rank, host)
	b = fmt.Appendf(b, "# DXT, write_count: %d, read_count: %d\n", intAt(counts, 0), intAt(counts, 1))
	b = fmt.Appendf(b, "# DXT, mnt_pt: %s, fs_type: %s\n", place.point, place.fsType)
	layout, titles := j.files[id].layout, dxtTitles
	if layout != nil {
		b, titles = describeLayout(b, layout), titles+"   [OST]"
	}
	out.Write(append(b, titles+"\n"...))

	data, number := make([]byte, segmentSize), make([]byte, 0, 32)
	for i, verb := range []string{"write", "read"} {
		prefix := fmt.Sprintf(" X_POSIX%8d%7s", rank, verb)
		for n := range intAt(counts, i) {
			if _, err := io.ReadFull(in, data); err != nil {
				return err
			}
			b = appendColumn(append(b[:0], prefix...), 9, strconv.AppendInt(number, n, 10))
			b = appendColumn(b, 16, strconv.AppendInt(number, intAt(data, 0), 10))
			b = appendColumn(b, 16, strconv.AppendInt(number, intAt(data, 1), 10))
			b = appendColumn(b, 12, strconv.AppendFloat(number, floatAt(data, 2), 'f', 4, 64))
			b = appendColumn(b, 12, strconv.AppendFloat(number, floatAt(data, 3), 'f', 4, 64))
			if b = append(b, "   "...); layout != nil {
				b = appendTargets(b, layout, intAt(data, 0), intAt(data, 1))
			}
			if _, err := out.Write(append(b, '\n')); err != nil {
				return err
			}
		}
	}
	return nil
}

func appendColumn(b []byte, width int, text []byte) []byte {
	const spaces = "                "
	return append(append(b, spaces[:max(width-len(text), 0)]...), text...)
}
