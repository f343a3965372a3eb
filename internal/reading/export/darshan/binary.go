package darshan

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/version"
)

// Readers tell the byte order from the magic number.
var order = binary.LittleEndian

const (
	formatVersion   = "3.41"
	zlibCompression = 0
	moduleSlots     = 64
	headerSize      = 4*8 + 16 + moduleSlots*(16+4)

	descriptionSize = 4096 // at most, with the command and the mounts
	metadataSize    = 1024
	commandSize     = 1024 // iotrace's own limit, which leaves the rest for mounts
)

type module struct {
	slot    int
	name    string
	version uint32
	data    *region
	partial bool
}

// modules returns the Darshan modules that have data, in the order in which the log stores them.
func (j *job) modules() []module {
	return slices.DeleteFunc([]module{
		{1, "POSIX", 4, &j.posix, j.lacksCounts()},
		{8, "LUSTRE", 2, &j.lustre, false},
		{10, "DXT_POSIX", 1, &j.dxt, j.gaps.lacksEvents()},
		{15, "HEATMAP", 1, &j.heat, j.gaps.lacksEvents()},
	}, func(m module) bool { return m.data.size() == 0 })
}

func (j *job) writeBinary(out *bufio.Writer) error {
	var (
		partial  int64
		places   [2 * moduleSlots]int64
		versions [4 * moduleSlots]byte
	)
	namesAt := headerSize + j.description.size()
	at := namesAt + j.names.size()
	for _, m := range j.modules() {
		places[2*m.slot], places[2*m.slot+1] = at, m.data.size()
		order.PutUint32(versions[4*m.slot:], m.version)
		if at += m.data.size(); m.partial {
			partial |= 1 << m.slot
		}
	}
	header := appendInts(appendPadded(nil, formatVersion, 8), analysis.DarshanMagic, zlibCompression, partial, namesAt, j.names.size())
	out.Write(append(appendInts(header, places[:]...), versions[:]...))
	for _, r := range j.regions() {
		if _, err := io.Copy(out, r.reader()); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) putName(id uint64, name string) {
	j.names.put(append(append(order.AppendUint64(nil, id), name...), 0))
}

func (j *job) putDescription() {
	b := appendInts(nil, int64(j.lead.UID), j.start/1e9, j.start%1e9, j.end/1e9, j.end%1e9, j.ranks, j.number())
	var metadata string
	for _, pair := range j.metadata() {
		metadata += pair[0] + "=" + pair[1] + "\n"
	}
	b = append(appendPadded(b, metadata, metadataSize), j.command()...)
	j.chooseMounts(descriptionSize - len(b) - 1)
	for _, m := range j.mountTable {
		b = append(b, m.line()...)
	}
	j.description.put(append(b, 0))
}

// number returns the job id, or 0 if it is not a number. The metadata has the id in any case.
func (j *job) number() int64 {
	number, err := strconv.ParseInt(j.lead.Job, 10, 64)
	if err != nil {
		return 0
	}
	return number
}

func (j *job) command() string {
	return shorten(escape(strings.Join(j.lead.Command, " ")), commandSize)
}

func (j *job) metadata() [][2]string {
	// PyDarshan splits each line at "=", and its summary needs lib_ver.
	value := func(text string) string { return shorten(strings.ReplaceAll(escape(text), "=", `\x3d`), 200) }
	// Drishti prints the MPI-IO hints, h, above its findings. No other text of ours reaches its reader.
	pairs := [][2]string{{"lib_ver", value("iotrace-" + version.String())}, {"iotrace_job", value(j.lead.Job)}, {"h", j.caveats()}}
	if j.filters != "" {
		pairs = append(pairs, [2]string{"iotrace_filters", value(j.filters)})
	}
	return pairs
}

// appendPadded appends a C string in a field of the given size.
func appendPadded(b []byte, text string, size int) []byte {
	text = shorten(text, size-1)
	return append(append(b, text...), make([]byte, size-len(text))...)
}
