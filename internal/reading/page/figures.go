package page

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

const notKnown = "not known"

// figure is one of the large numbers of the summary.
type figure struct{ Value, Name, Detail string }

type share struct {
	Name, Value string
	From, Width float64 // in percent
}

func figures(s *analysis.Summary) []figure {
	wall := figure{Value: duration(s.Wall), Name: "wall time"}
	if s.IOTime > 0 {
		wall.Detail = duration(s.IOTime) + " of it with I/O in progress"
	}
	data := &s.Data
	profile := cmp.Or(data.Profile, &analysis.Profile{})
	all := []figure{wall, busyFigure(&s.Busy),
		transferFigure("read", data.BytesRead, profile.Read, &s.Busy),
		transferFigure("written", data.BytesWritten, profile.Write, &s.Busy)}
	if m := profile.Mapped; m != nil && m.ElapsedBandwidth != nil {
		all = append(all, figure{bandwidth(*m.ElapsedBandwidth), size(data.FaultStorage.Bytes) + " paged in", burstDetail(m.BurstBandwidth)})
	}
	if s.Busy.NotKnown && s.Total.Calls == 0 {
		return all
	}
	count, noun, _ := strings.Cut(units.Counted(data.Calls, "call"), " ")
	return append(all, figure{count, noun + " on " + units.Counted(data.Files, "file"), units.Count(data.Errors) + " failed"})
}

func busyFigure(b *analysis.Busy) figure {
	f := figure{Value: busyShare(b, b.Share), Name: "of wall time in I/O"}
	switch {
	case b.NotKnown:
		return figure{notKnown, "share of wall time in I/O", "no events were recorded"}
	case b.Busiest > 0:
		f.Name, f.Detail = "of wall time in I/O, mean of ranks", busyShare(b, b.Busiest)+" for the busiest rank"
	}
	if b.Estimated {
		f.Detail = strings.TrimPrefix(f.Detail+"; estimated from summed times", "; ")
	}
	return f
}

func busyShare(b *analysis.Busy, part float64) string { return busySign(b) + percent(part) }

// busySign goes before a share that is not exact.
func busySign(b *analysis.Busy) string {
	switch {
	case b.Estimated:
		return "~"
	case b.LowerBound:
		return "≥"
	}
	return ""
}

func transferFigure(verb string, bytes int64, t *analysis.Transfers, b *analysis.Busy) figure {
	switch {
	case bytes == 0 && (b.NotKnown || b.LowerBound):
		return figure{notKnown, "bytes " + verb, ""}
	case bytes == 0 || t == nil:
		return figure{size(bytes), verb, ""}
	case t.ElapsedBandwidth == nil && t.Bandwidth > 0:
		return figure{size(bytes), verb + ", elapsed bandwidth not known", bandwidth(t.Bandwidth) + " over summed time"}
	case t.ElapsedBandwidth == nil:
		return figure{size(bytes), verb, "bandwidth not known"}
	}
	return figure{bandwidth(*t.ElapsedBandwidth), size(bytes) + " " + verb + " in " + duration(t.Elapsed), burstDetail(t.BurstBandwidth)}
}

func burstDetail(rate *float64) string {
	if rate == nil {
		return ""
	}
	return bandwidth(*rate) + " from open to close"
}

func shares(b *analysis.Busy) (all []share) {
	if b.Wall <= 0 || b.NotKnown {
		return nil
	}
	from := 0.0
	for kind, spent := range []time.Duration{kindRead: b.Read, kindWrite: b.Write, kindMetadata: b.Meta, kindSync: b.Sync} {
		if spent == 0 && busySign(b) != "" {
			continue
		}
		part := float64(spent) / float64(b.Wall)
		all = append(all, share{kindNames[kind], busyShare(b, part), from, 100 * part})
		from += 100 * part
	}
	return all
}

// asides are the lines on what the summary sets apart from the job's own I/O.
func asides(s *analysis.Summary) (lines []string) {
	if g := &s.StartUp; g.Files > 0 && s.Data.Files < s.FileCount {
		took := duration(g.Elapsed)
		if g.Elapsed == 0 {
			took = duration(g.Time) + " summed"
		}
		lines = append(lines, fmt.Sprintf("Start-up: %s of libraries, the system and the launcher; %s, %s read, %s.",
			units.Counted(g.Files, "file"), units.Counted(g.Calls, "call"), size(g.BytesRead), took))
	}
	if s.PipeWait > 0 {
		lines = append(lines, "Waiting on pipes, sockets and terminals is not counted as I/O: "+duration(s.PipeWait)+" summed.")
	}
	return lines
}
