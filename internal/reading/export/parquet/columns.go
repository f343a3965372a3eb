package parquet

import (
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// column is a Parquet column, named like the key of jsonl. Its fill function appends the values of a batch of rows.
type column struct {
	name string
	node pq.Node
	fill filler
}

type filler func(values []pq.Value, rows []row) []pq.Value

var (
	timestamp = pq.Encoded(pq.Timestamp(pq.Nanosecond), &pq.DeltaBinaryPacked)
	plain     = pq.Optional(pq.Encoded(pq.Int(64), &pq.Plain))
	stepping  = pq.Optional(pq.Encoded(pq.Int(64), &pq.DeltaBinaryPacked))
	text      = pq.Optional(pq.Encoded(pq.String(), &pq.RLEDictionary))
	flag      = pq.Optional(pq.Leaf(pq.BooleanType))
	list      = pq.Optional(pq.List(pq.Encoded(pq.String(), &pq.RLEDictionary)))
)

// columns are in the order of jsonl. The details follow them.
var columns = []column{
	{"time", timestamp, each(func(r *row) pq.Value { return pq.Int64Value(r.Start) })},
	{"dur_ns", plain, numbers(func(r *row) int64 { return int64(r.Duration) })},
	{"label", text, shared(func(r *row) *pq.Value { return &r.task.label })},
	{"job", text, shared(func(r *row) *pq.Value { return &r.task.job })},
	{"step", text, shared(func(r *row) *pq.Value { return &r.task.step })},
	{"task", stepping, shared(func(r *row) *pq.Value { return &r.task.id })},
	{"host", text, shared(func(r *row) *pq.Value { return &r.task.host })},
	{"pid", stepping, numbers(func(r *row) int64 { return int64(r.PID) })},
	{"tid", stepping, numbers(func(r *row) int64 { return int64(r.TID) })},
	{"op", text, shared(func(r *row) *pq.Value { return &opNames[r.Op] })},
	{"call", text, shared(func(r *row) *pq.Value { return &callNames[r.Call] })},
	{"path", text, shared(func(r *row) *pq.Value { return &r.file.path })},
	{"path2", text, shared(func(r *row) *pq.Value { return &r.file2.path })},
	{"offset", stepping, numbers(func(r *row) int64 { return r.Offset })},
	{"size", stepping, numbers(func(r *row) int64 { return r.Size })},
	{"bytes", stepping, numbers(func(r *row) int64 { return r.Bytes })},
	{"errno", text, each(func(r *row) pq.Value { return textValue(r.Errno.String()) })},
	{"rank", stepping, numbers(func(r *row) int64 { return int64(r.Rank) })},
	{"mount", text, shared(func(r *row) *pq.Value { return &r.file.mount })},
	{"fstype", text, shared(func(r *row) *pq.Value { return &r.file.fsType })},
	{"file_id", text, shared(func(r *row) *pq.Value { return &r.file.id })},
	{"offset2", stepping, numbers(func(r *row) int64 { return r.Offset2 })},
	{"storage_bytes", stepping, numbers(func(r *row) int64 { return r.Storage })},
	{"path_base64", text, shared(func(r *row) *pq.Value { return &r.file.exactPath })},
	{"path2_base64", text, shared(func(r *row) *pq.Value { return &r.file2.exactPath })},
	{"mount_base64", text, shared(func(r *row) *pq.Value { return &r.file.exactMount })},
}

// detailColumns need no fill function, because a row holds their values in a slice of the same order.
var detailColumns = slices.Concat(
	named(text, "open_flags", "whence", "mode", "prot", "map_flags", "access", "fault", "lock", "command", "advice",
		"sync_flags", "signal", "mark", "text", "text_base64"),
	named(plain, "child_pid", "exit_code", "count", "arg"),
	named(list, "argv", "argv_base64", "stack"),
	named(flag, "offset_uncertain", "in_flight", "result_unknown", "interrupted", "private", "core_dumped", "text_cut",
		"path_cut", "path2_cut", "path_lost", "path2_lost", "path_outside_root", "path2_outside_root"),
	named(text, "request", "host_path", "host_path2", "host_path_base64", "host_path2_base64"),
)

func named(node pq.Node, names ...string) []column {
	return analysis.Map(names, func(name string) column { return column{name: name, node: node} })
}

func each(value func(*row) pq.Value) filler {
	return func(values []pq.Value, rows []row) []pq.Value {
		for i := range rows {
			values = append(values, value(&rows[i]))
		}
		return values
	}
}

func shared(value func(*row) *pq.Value) filler {
	return func(values []pq.Value, rows []row) []pq.Value {
		for i := range rows {
			values = append(values, *value(&rows[i]))
		}
		return values
	}
}

// numbers reuses one Value for a run of equal numbers, because making a Value is slow and runs are long.
func numbers(get func(*row) int64) filler {
	return func(values []pq.Value, rows []row) []pq.Value {
		last, value := int64(tracelog.None), pq.Value{}
		for i := range rows {
			if n := get(&rows[i]); n != last {
				last, value = n, number(n)
			}
			values = append(values, value)
		}
		return values
	}
}

func fillDetail(values []pq.Value, rows []row, detail int) []pq.Value {
	for i := range rows {
		if details := rows[i].details; details == nil || details.values[detail] == nil {
			values = append(values, pq.Value{})
		} else {
			values = append(values, details.values[detail]...)
		}
	}
	return values
}

var opNames, callNames = func() (ops, calls [256]pq.Value) {
	for i := range ops {
		ops[i], calls[i] = textValue(tracelog.Op(i).String()), textValue(tracelog.Call(i).String())
	}
	return ops, calls
}()

// orderedGroup keeps its fields in the order given; a Group sorts them by name.
type orderedGroup struct {
	pq.Group
	fields []pq.Field
}

func (g orderedGroup) Fields() []pq.Field { return g.fields }

func newSchema() *pq.Schema {
	group := orderedGroup{Group: pq.Group{}}
	for _, c := range slices.Concat(columns, detailColumns) {
		group.Group[c.name] = c.node
		group.fields = append(group.fields, pq.Group{c.name: c.node}.Fields()...)
	}
	return pq.NewSchema("event", group)
}
