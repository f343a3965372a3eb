package tracelog

import (
	"encoding/binary"
	"reflect"
)

// AppendHeader appends the frame that starts a log. Its sequence number is 0, and each later frame's is one more.
func AppendHeader(dst []byte, h *Header) []byte {
	return appendFrame(dst, lead{kind: kindHeader}, encodeHeader(h), 0)
}

// AppendFooter appends the frame that ends a log. It repeats the header, so that a log whose start is damaged still
// has a label.
func AppendFooter(dst []byte, seq uint32, h *Header, f *Footer) []byte {
	return appendFrame(dst, lead{kind: kindFooter, seq: seq}, encodeFooter(h, f), 0)
}

// fields points to the header's values, by their ids in docs/format.md. The ids never change.
func (h *Header) fields() []any {
	return []any{
		1: &h.Job, 2: &h.JobName, 3: &h.Step, 4: &h.Task, 5: &h.Tasks, 6: &h.Host, 7: &h.User, 8: &h.UID,
		9: &h.Command, 10: &h.WorkDir, 11: &h.Flags, 12: &h.Tracer, 13: &h.Kernel, 14: &h.Arch,
		15: &h.Probes, 16: &h.Mounts, 17: &h.Clock, 18: &h.Attempt, 19: &h.ArrayJob, 20: &h.ArrayTask,
	}
}

// fields points to the footer's values, by id. The first is an encoded copy of the header.
func (f *Footer) fields(header *string) []any {
	return []any{
		1: header, 2: &f.End, 3: &f.Exit, 4: &f.Events, 5: &f.Losses, 6: &f.BlindSpots, 7: &f.Layouts, 8: &f.Links,
		9: &f.Renames, 10: &f.Endings,
	}
}

// firstOptionalField is the id from which on a field is left out if it is zero.
const firstOptionalField = 18

func encodeHeader(h *Header) []byte { return encodeFields(h.fields()) }

func encodeFooter(h *Header, f *Footer) []byte {
	return encodeFields(f.fields(new(string(encodeHeader(h)))))
}

func decodeHeader(raw []byte) (*Header, error) {
	h := new(Header)
	if !decodeFields(raw, h.fields(), h.withinLimits) {
		return nil, errMalformed
	}
	return h, nil
}

// decodeFooter also returns the copy of the header, still encoded.
func decodeFooter(raw []byte) (*Footer, []byte, error) {
	f, header := new(Footer), ""
	if !decodeFields(raw, f.fields(&header), f.withinLimits) {
		return nil, nil, errMalformed
	}
	return f, []byte(header), nil
}

func (h *Header) withinLimits() bool {
	return len(h.Command)+len(h.Probes)+len(h.Mounts) <= maxListLength
}

func (f *Footer) withinLimits() bool {
	return len(f.BlindSpots) <= maxListLength && len(f.Layouts) <= maxLayouts && len(f.Links) <= MaxLinks &&
		max(len(f.Renames), len(f.Endings)) <= MaxOutline
}

// encodeFields writes a list as one field for each item.
func encodeFields(fields []any) (raw []byte) {
	for id, field := range fields {
		if id >= firstOptionalField && reflect.ValueOf(field).Elem().IsZero() {
			continue
		}
		switch v := field.(type) {
		case *string:
			raw = appendField(raw, id, *v)
		case *int:
			raw = appendField(raw, id, appendInts(nil, int64(*v)))
		case *int64:
			raw = appendField(raw, id, appendInts(nil, *v))
		case *Clock:
			raw = appendField(raw, id, appendInts(nil, v.Wall, v.Monotonic))
		case *Losses:
			raw = appendField(raw, id, appendInts(nil, v.Events, v.Unattributed, v.UntracedThreads, v.Unobserved))
		case **Exit:
			if exit := *v; exit != nil {
				raw = appendField(raw, id, appendInts(nil, int64(exit.Code), int64(exit.Signal)))
			}
		case *[]string:
			for _, word := range *v {
				raw = appendField(raw, id, word)
			}
		case *[]Mount:
			for _, m := range *v {
				raw = appendField(raw, id, appendBytes(appendBytes(appendBytes(nil, m.Point), m.FSType), m.Source))
			}
		case *[]BlindSpot:
			for _, spot := range *v {
				raw = appendField(raw, id, appendInts(appendBytes(appendBytes(nil, spot.ID), spot.Message), spot.Count))
			}
		case *[]Layout:
			for _, l := range *v {
				raw = appendField(raw, id, encodeLayout(&l))
			}
		case *[]Link:
			for _, l := range *v {
				raw = appendField(raw, id, appendBytes(appendBytes(nil, l.Path), l.Target))
			}
		case *[]Rename:
			for _, r := range *v {
				paths := appendBytes(appendBytes(appendBytes(appendBytes(nil, r.Path), r.Target), r.HostPath), r.HostTarget)
				raw = appendField(raw, id, append(appendInts(nil, r.Start, r.Flags), paths...))
			}
		case *[]Ending:
			for _, x := range *v {
				raw = appendField(raw, id, appendInts(nil, x.Time, int64(x.PID), int64(x.Rank), x.Status, int64(x.Event().Flags)))
			}
		}
	}
	return raw
}

// decodeFields skips unknown ids. It fails as soon as withinLimits does, so that no list grows far past its limit.
func decodeFields(raw []byte, fields []any, withinLimits func() bool) bool {
	return eachField(raw, func(id uint64, value *scanner) {
		if id >= uint64(len(fields)) {
			return
		}
		switch v := fields[id].(type) {
		case *string:
			*v = string(value.data)
		case *int:
			*v = int(value.int())
		case *int64:
			*v = value.int()
		case *Clock:
			*v = Clock{Wall: value.int(), Monotonic: value.int()}
		case *Losses:
			*v = Losses{Events: value.int(), Unattributed: value.int(), UntracedThreads: value.int(), Unobserved: value.int()}
		case **Exit:
			*v = &Exit{Code: int(value.int()), Signal: int(value.int())}
		case *[]string:
			*v = append(*v, string(value.data))
		case *[]Mount:
			*v = append(*v, Mount{Point: value.string(), FSType: value.string(), Source: value.string()})
		case *[]BlindSpot:
			*v = append(*v, BlindSpot{ID: value.string(), Message: value.string(), Count: value.int()})
		case *[]Layout:
			*v = append(*v, decodeLayout(value))
		case *[]Link:
			*v = append(*v, Link{Path: value.string(), Target: value.string()})
		case *[]Rename:
			*v = append(*v, Rename{value.int(), value.int(), value.string(), value.string(), value.string(), value.string()})
		case *[]Ending:
			*v = append(*v, Ending{value.int(), int32(value.int()), int32(value.int()), value.int(), EventFlags(value.int())&EndsRank != 0})
		}
		value.failed = value.failed || !withinLimits()
	})
}

func appendInts(dst []byte, values ...int64) []byte {
	for _, value := range values {
		dst = binary.AppendVarint(dst, value)
	}
	return dst
}
