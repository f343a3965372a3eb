package tracelog

import "encoding/binary"

// The fields of a header.
const (
	headerJob = 1 + iota
	headerJobName
	headerStep
	headerTask
	headerTasks
	headerHost
	headerUser
	headerUID
	headerCommand
	headerWorkDir
	headerFlags
	headerTracer
	headerKernel
	headerArch
	headerProbe
	headerMount
	headerClock
	headerAttempt
	headerArrayJob
	headerArrayTask
)

// The fields of a footer.
const (
	footerHeader = 1 + iota
	footerEnd
	footerExit
	footerEvents
	footerLosses
	footerBlindSpot
	footerLayout
)

// AppendHeader appends the frame that starts a log. Its sequence number is 0, and each later frame's is one more.
func AppendHeader(dst []byte, h *Header) []byte {
	return appendFrame(dst, lead{kind: kindHeader}, encodeHeader(h), 0)
}

// AppendFooter appends the frame that ends a log. It repeats the header, so that a log whose head is damaged still
// has a label.
func AppendFooter(dst []byte, seq uint32, h *Header, f *Footer) []byte {
	return appendFrame(dst, lead{kind: kindFooter, seq: seq}, encodeFooter(h, f), 0)
}

func encodeHeader(h *Header) []byte {
	raw := appendField(nil, headerJob, h.Job)
	raw = appendField(raw, headerJobName, h.JobName)
	raw = appendField(raw, headerStep, h.Step)
	raw = appendIntField(raw, headerTask, int64(h.Task))
	raw = appendIntField(raw, headerTasks, int64(h.Tasks))
	raw = appendField(raw, headerHost, h.Host)
	raw = appendField(raw, headerUser, h.User)
	raw = appendIntField(raw, headerUID, int64(h.UID))
	for _, word := range h.Command {
		raw = appendField(raw, headerCommand, word)
	}
	raw = appendField(raw, headerWorkDir, h.WorkDir)
	raw = appendField(raw, headerFlags, h.Flags)
	raw = appendField(raw, headerTracer, h.Tracer)
	raw = appendField(raw, headerKernel, h.Kernel)
	raw = appendField(raw, headerArch, h.Arch)
	for _, probe := range h.Probes {
		raw = appendField(raw, headerProbe, probe)
	}
	for _, m := range h.Mounts {
		raw = appendField(raw, headerMount, appendBytes(appendBytes(appendBytes(nil, m.Point), m.FSType), m.Source))
	}
	raw = appendField(raw, headerClock, appendInts(nil, h.Clock.Wall, h.Clock.Monotonic))
	if h.Attempt != 0 {
		raw = appendIntField(raw, headerAttempt, int64(h.Attempt))
	}
	if h.ArrayJob != "" || h.ArrayTask != "" {
		raw = appendField(appendField(raw, headerArrayJob, h.ArrayJob), headerArrayTask, h.ArrayTask)
	}
	return raw
}

func decodeHeader(raw []byte) (*Header, error) {
	h := new(Header)
	ok := eachField(raw, func(id uint64, value *scanner) {
		switch id {
		case headerJob:
			h.Job = string(value.data)
		case headerJobName:
			h.JobName = string(value.data)
		case headerStep:
			h.Step = string(value.data)
		case headerTask:
			h.Task = int(value.int())
		case headerTasks:
			h.Tasks = int(value.int())
		case headerHost:
			h.Host = string(value.data)
		case headerUser:
			h.User = string(value.data)
		case headerUID:
			h.UID = int(value.int())
		case headerCommand:
			h.Command = append(h.Command, string(value.data))
		case headerWorkDir:
			h.WorkDir = string(value.data)
		case headerFlags:
			h.Flags = string(value.data)
		case headerTracer:
			h.Tracer = string(value.data)
		case headerKernel:
			h.Kernel = string(value.data)
		case headerArch:
			h.Arch = string(value.data)
		case headerProbe:
			h.Probes = append(h.Probes, string(value.data))
		case headerMount:
			h.Mounts = append(h.Mounts, Mount{Point: value.string(), FSType: value.string(), Source: value.string()})
		case headerClock:
			h.Clock = Clock{Wall: value.int(), Monotonic: value.int()}
		case headerAttempt:
			h.Attempt = int(value.int())
		case headerArrayJob:
			h.ArrayJob = string(value.data)
		case headerArrayTask:
			h.ArrayTask = string(value.data)
		}
		if h.listLength() > maxListLength {
			value.failed = true
		}
	})
	if !ok {
		return nil, errMalformed
	}
	return h, nil
}

func (h *Header) listLength() int { return len(h.Command) + len(h.Probes) + len(h.Mounts) }

func encodeFooter(h *Header, f *Footer) []byte {
	raw := appendField(nil, footerHeader, encodeHeader(h))
	raw = appendIntField(raw, footerEnd, f.End)
	if f.Exit != nil {
		raw = appendField(raw, footerExit, appendInts(nil, int64(f.Exit.Code), int64(f.Exit.Signal)))
	}
	raw = appendIntField(raw, footerEvents, f.Events)
	l := f.Losses
	raw = appendField(raw, footerLosses, appendInts(nil, l.Events, l.Unattributed, l.UntracedThreads, l.Unobserved))
	for _, spot := range f.BlindSpots {
		raw = appendField(raw, footerBlindSpot, appendInts(appendBytes(appendBytes(nil, spot.ID), spot.Message), spot.Count))
	}
	for i := range f.Layouts {
		raw = appendField(raw, footerLayout, encodeLayout(&f.Layouts[i]))
	}
	return raw
}

// decodeFooter also returns the copy of the header, still encoded.
func decodeFooter(raw []byte) (f *Footer, header []byte, err error) {
	f = new(Footer)
	ok := eachField(raw, func(id uint64, value *scanner) {
		switch id {
		case footerHeader:
			header = value.data
		case footerEnd:
			f.End = value.int()
		case footerExit:
			f.Exit = &Exit{Code: int(value.int()), Signal: int(value.int())}
		case footerEvents:
			f.Events = value.int()
		case footerLosses:
			f.Losses = Losses{Events: value.int(), Unattributed: value.int(), UntracedThreads: value.int(), Unobserved: value.int()}
		case footerBlindSpot:
			f.BlindSpots = append(f.BlindSpots, BlindSpot{ID: value.string(), Message: value.string(), Count: value.int()})
			if len(f.BlindSpots) > maxListLength {
				value.failed = true
			}
		case footerLayout:
			if f.Layouts = append(f.Layouts, decodeLayout(value)); len(f.Layouts) > maxLayouts {
				value.failed = true
			}
		}
	})
	if !ok {
		return nil, nil, errMalformed
	}
	return f, header, nil
}

func appendInts(dst []byte, values ...int64) []byte {
	for _, value := range values {
		dst = binary.AppendVarint(dst, value)
	}
	return dst
}
