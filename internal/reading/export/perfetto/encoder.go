package perfetto

import (
	"encoding/base64"
	"io"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// maxInternedBytes bounds memory. Past it, the table of interned strings is cleared and starts again.
const maxInternedBytes = 16 << 20

// encoder writes packets. It interns strings: each is written once, and from then on referred to by its id.
type encoder struct {
	out    io.Writer
	err    error // the first
	tracks uint64

	ids           map[internKey]uint64
	details       map[eventfmt.DetailsID]message
	internedBytes int

	interned, event, packet, frame message // buffers for the packet being built
}

type internKey struct {
	table protowire.Number
	text  string
}

// forget empties the tables of interned strings, and tells the reader so. A trace must begin with it.
func (enc *encoder) forget() {
	enc.ids, enc.details, enc.internedBytes = map[internKey]uint64{}, map[eventfmt.DetailsID]message{}, 0
	enc.write(message{}.number(packetFlags, flagStateCleared))
}

func (enc *encoder) write(packet message) {
	enc.packet = packet.number(packetSequence, 1)
	enc.frame = enc.frame[:0].nested(tracePacket, enc.packet)
	if enc.err == nil {
		_, enc.err = enc.out.Write(enc.frame)
	}
}

// describe makes a track, and returns its id.
func (enc *encoder) describe(track message) uint64 {
	enc.tracks++
	enc.write(message{}.nested(packetTrack, track.number(trackUUID, enc.tracks)))
	return enc.tracks
}

// group makes what Perfetto calls a process. It cannot use real pids, because they repeat across nodes.
func (enc *encoder) group(number int, name string) uint64 {
	process := message{}.number(processPID, uint64(number)).text(processName, eventfmt.ValidText(name))
	return enc.describe(message{}.nested(trackProcess, process))
}

func (enc *encoder) track(parent uint64, name string) uint64 {
	return enc.describe(message{}.number(trackParent, parent).text(trackName, name))
}

func (enc *encoder) intern(table protowire.Number, text string) uint64 {
	const entryBytes = 64
	id, known := enc.ids[internKey{table, text}]
	if !known {
		id = uint64(len(enc.ids) + 1)
		enc.ids[internKey{table, text}] = id
		enc.internedBytes += entryBytes + len(text)
		enc.interned = enc.interned.nested(table, message{}.number(entryID, id).text(entryText, eventfmt.ValidText(text)))
	}
	return id
}

// start begins an event. Arguments can be added until emit writes it.
func (enc *encoder) start(category, name string) {
	if enc.internedBytes > maxInternedBytes {
		enc.forget()
	}
	enc.event = enc.event.number(eventCategoryID, enc.intern(internedCategory, category)).
		number(eventNameID, enc.intern(internedEventName, name))
}

func (enc *encoder) emit(kind, track uint64, time int64) {
	packet := enc.packet[:0].number(packetTimestamp, uint64(time)).number(packetFlags, flagNeedsState).
		nested(packetEvent, enc.event.number(eventType, kind).number(eventTrack, track))
	if len(enc.interned) > 0 {
		packet = packet.nested(packetInterned, enc.interned)
	}
	enc.write(packet)
	enc.event, enc.interned = enc.event[:0], enc.interned[:0]
}

func (enc *encoder) argument(name string, field protowire.Number, value uint64) {
	var room [24]byte
	argument := message(room[:0]).number(argumentNameID, enc.intern(internedArgumentName, name)).number(field, value)
	enc.event = enc.event.nested(eventArgument, argument)
}

func (enc *encoder) number(name string, n int64) {
	if n != tracelog.None {
		enc.argument(name, argumentInt, uint64(n))
	}
}

func (enc *encoder) text(name, s string) {
	if s == "" {
		return
	}
	enc.argument(name, argumentTextID, enc.intern(internedText, s))
	if !utf8.ValidString(s) {
		enc.text(name+"_base64", base64.StdEncoding.EncodeToString([]byte(s)))
	}
}

func (enc *encoder) list(name string, items []string) {
	argument := message{}.number(argumentNameID, enc.intern(internedArgumentName, name))
	for _, item := range items {
		argument = argument.nested(argumentItem, message{}.number(argumentTextID, enc.intern(internedText, item)))
	}
	enc.event = enc.event.nested(eventArgument, argument)
}

// arguments adds the keys of jsonl that the track and the slice do not already show.
func (enc *encoder) arguments(e *tracelog.Event) {
	enc.text("call", e.Call.String())
	enc.text("path", eventfmt.OrNoFile(e.File).Path)
	enc.text("path2", eventfmt.OrNoFile(e.File2).Path)
	enc.number("offset", e.Offset)
	enc.number("size", e.Size)
	enc.number("bytes", e.Bytes)
	enc.text("errno", e.Errno.String())
	enc.number("rank", int64(e.Rank))
	enc.number("offset2", e.Offset2)
	enc.number("storage_bytes", e.Storage)
	enc.addDetails(e)
}

func (enc *encoder) addDetails(e *tracelog.Event) {
	id := eventfmt.IdentifyDetails(e)
	if encoded, known := enc.details[id]; known {
		enc.event = append(enc.event, encoded...)
		return
	}
	from := len(enc.event)
	for _, detail := range eventfmt.Details(e) {
		switch value := detail.Value.(type) {
		case string:
			enc.text(detail.Key, value)
		case int64:
			enc.number(detail.Key, value)
		case bool:
			enc.argument(detail.Key, argumentBool, 1)
		case []string:
			enc.list(detail.Key, value)
		}
	}
	const entryBytes = 256
	enc.details[id] = append(message{}, enc.event[from:]...)
	enc.internedBytes += entryBytes + len(e.Text) + id.HostPathBytes()
}
