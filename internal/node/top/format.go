package top

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/node/activity"
)

// table adds the output formats to what the daemon sent.
type table struct{ *activity.Table }

// json returns the table as one line.
func (t table) json(now time.Time) []byte {
	b := fmt.Appendf(nil, `{"time":%q,"by":%q,"seconds":%.6f,"omitted":%d,"rows":[`,
		now.UTC().Format(time.RFC3339Nano), t.By, t.Window.Seconds(), t.Omitted)
	text := func(key, value string) {
		b = fmt.Appendf(b, `,%q:%s`, key, eventfmt.JSONString(value))
		if !utf8.ValidString(value) {
			b = fmt.Appendf(b, `,"%s_base64":%q`, key, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	figure := func(key string, total, recent int64) {
		b = fmt.Appendf(b, `,%q:%d,"%s_per_s":%.1f`, key, total, key, t.Rate(recent))
	}
	for i, r := range t.Rows {
		if i > 0 {
			b = append(b, ',')
		}
		b = fmt.Appendf(b, `{"job":%s,"uid":%d`, eventfmt.JSONString(r.Job), r.UID)
		text("user", r.User)
		switch t.By {
		case "job":
			text("job_name", r.Name)
		case "task":
			text("step", r.Step)
			b = fmt.Appendf(b, `,"task":%d`, r.Task)
		default:
			text("path", r.Path)
		}
		figure("bytes_read", r.Total.Read, r.Recent.Read)
		figure("bytes_written", r.Total.Written, r.Recent.Written)
		figure("operations", r.Total.Operations, r.Recent.Operations)
		figure("metadata", r.Total.Metadata, r.Recent.Metadata)
		if b = fmt.Appendf(b, `,"in_flight":%d`, r.InFlight); r.InFlight > 0 {
			b = fmt.Appendf(b, `,"longest_ns":%d`, r.Longest)
			text("longest_op", r.LongestOp)
			if r.LongestPath != "" {
				text("longest_path", r.LongestPath)
			}
		}
		b = append(b, '}')
	}
	return append(b, "]}\n"...)
}

func scaled(value, base float64, units ...string) string {
	unit := 0
	for ; value >= 999.5 && unit < len(units)-1; unit++ {
		value /= base
	}
	digits := 0
	if value < 9.95 && (unit > 0 || value != float64(int(value))) {
		digits = 1
	}
	return strconv.FormatFloat(value, 'f', digits, 64) + units[unit]
}

func size(bytes float64) string {
	return scaled(bytes, 1024, "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
}

func count(n float64) string { return scaled(n, 1000, "", "k", "M", "G") }

func age(d time.Duration) string {
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Hour:
		return d.Truncate(time.Second).String()
	}
	return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
}

type column struct {
	title    string
	orders   []string // the sort orders under which the title gets a "*"
	left     bool     // aligned to the left
	wideOnly bool     // left out on a narrow terminal
	cell     func(*activity.Row) string
}

func (t table) columns() []column {
	word := func(text string) string { return runewidth.Truncate(eventfmt.Quote(text), 16, "...") }
	columns := []column{
		{title: "JOB", left: true, orders: []string{"name"}, cell: func(r *activity.Row) string {
			if t.By == "task" {
				return eventfmt.Quote(r.Job + "." + r.Step)
			}
			return eventfmt.Quote(r.Job)
		}},
		{title: "USER", left: true, wideOnly: t.By != "job", cell: func(r *activity.Row) string { return word(r.User) }},
	}
	last := column{title: "WAITING IN", left: true, cell: func(r *activity.Row) string {
		if r.LongestPath == "" {
			return r.LongestOp
		}
		return r.LongestOp + " " + eventfmt.Quote(r.LongestPath)
	}}
	switch t.By {
	case "job":
		columns = append(columns, column{title: "NAME", left: true, wideOnly: true, cell: func(r *activity.Row) string { return word(r.Name) }})
	case "task":
		columns = append(columns, column{title: "TASK", cell: func(r *activity.Row) string { return strconv.FormatInt(r.Task, 10) }})
	default:
		last.title, last.cell = "FILE", func(r *activity.Row) string { return eventfmt.Quote(r.Path) }
	}
	return append(columns,
		column{title: "READ/s", orders: []string{"bandwidth", "read"}, cell: func(r *activity.Row) string { return size(t.Rate(r.Recent.Read)) }},
		column{title: "WRITE/s", orders: []string{"bandwidth", "write"}, cell: func(r *activity.Row) string { return size(t.Rate(r.Recent.Written)) }},
		column{title: "OPS/s", orders: []string{"ops"}, cell: func(r *activity.Row) string { return count(t.Rate(r.Recent.Operations)) }},
		column{title: "META/s", orders: []string{"meta"}, cell: func(r *activity.Row) string { return count(t.Rate(r.Recent.Metadata)) }},
		column{title: "READ", wideOnly: true, cell: func(r *activity.Row) string { return size(float64(r.Total.Read)) }},
		column{title: "WRITTEN", wideOnly: true, cell: func(r *activity.Row) string { return size(float64(r.Total.Written)) }},
		column{title: "CALLS", cell: func(r *activity.Row) string { return strconv.FormatInt(r.InFlight, 10) }},
		column{title: "AGE", orders: []string{"flight"}, cell: func(r *activity.Row) string {
			if r.InFlight == 0 {
				return "-"
			}
			return age(time.Duration(r.Longest))
		}},
		last)
}

// lines returns the heading and up to maxRows rows, fitted to a terminal's width. A width of zero means no limit.
func (t table) lines(width, maxRows int) []string {
	const wide, narrowestFigure = 110, 5
	rows := t.Rows[:min(len(t.Rows), maxRows)]
	lines := make([]string, 1+len(rows))
	columns := slices.DeleteFunc(t.columns(), func(c column) bool { return c.wideOnly && width > 0 && width < wide })
	for n, c := range columns {
		cells := []string{c.title}
		if slices.Contains(c.orders, t.Sort) {
			cells[0] += "*"
		}
		room := max(len(cells[0]), narrowestFigure)
		for _, r := range rows {
			cell := c.cell(r)
			cells, room = append(cells, cell), max(room, runewidth.StringWidth(cell))
		}
		for i, cell := range cells {
			switch {
			case n == len(columns)-1:
				// Cut a long path from the left, because its end is the more telling part.
				if over := runewidth.StringWidth(lines[i]+cell) - width; width > 0 && over > 0 && i > 0 {
					cell = runewidth.TruncateLeft(cell, over+len("..."), "...")
				}
				lines[i] = strings.TrimRight(lines[i]+cell, " ")
			case c.left:
				lines[i] += runewidth.FillRight(cell, room) + " "
			default:
				lines[i] += runewidth.FillLeft(cell, room) + " "
			}
		}
	}
	return lines
}

// note returns the line below a table of which shown rows were printed: how many more there are, or that it is empty.
func (t table) note(shown int) string {
	if more := max(len(t.Rows)-shown, 0) + t.Omitted; more > 0 {
		return fmt.Sprintf("and %d more", more)
	} else if len(t.Rows) == 0 {
		return "No " + t.By + " is being traced for you on this node."
	}
	return ""
}

func (t table) text() []byte {
	lines := t.lines(0, len(t.Rows))
	if note := t.note(len(t.Rows)); note != "" {
		lines = append(lines, note)
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}
