package parquet

import (
	"encoding/base64"
	"fmt"
	"slices"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// row is an event, with the values that it shares with others. The zero Value is null.
type row struct {
	tracelog.Event
	task        *taskValues
	file, file2 *fileValues
	details     *detailValues // or nil
}

type taskValues struct{ label, job, step, id, host pq.Value }

type fileValues struct{ path, exactPath, mount, exactMount, fsType, id pq.Value }

type detailValues struct {
	values  [][]pq.Value // by index in detailColumns
	present uint64       // a bit for each
}

func newTaskValues(h *tracelog.Header) *taskValues {
	return &taskValues{textValue(h.Label()), textValue(h.Job), textValue(h.Step), number(int64(h.Task)), textValue(h.Host)}
}

// converter caches the Parquet values of each file and each set of details until the row group ends.
type converter struct {
	files   map[*tracelog.File]*fileValues
	details map[eventfmt.DetailsID]*detailValues
	// textBytes is an upper bound on the size of the text columns' dictionaries.
	textBytes int
}

func (c *converter) reset() {
	*c = converter{files: map[*tracelog.File]*fileValues{}, details: map[eventfmt.DetailsID]*detailValues{}}
}

var noFile fileValues

// entryBytes is about what the converter itself takes for a file or a set of details.
const entryBytes = 512

func (c *converter) file(f *tracelog.File) *fileValues {
	if f == nil {
		return &noFile
	}
	values := c.files[f]
	if values == nil {
		values = &fileValues{
			textValue(f.Path), exactValue(f.Path), textValue(f.Mount), exactValue(f.Mount),
			textValue(f.FSType), textValue(eventfmt.FileID(f.ID)),
		}
		c.files[f] = values
		c.textBytes += entryBytes + len(f.Path)
	}
	return values
}

func (c *converter) detailsOf(e *tracelog.Event) (*detailValues, error) {
	id := eventfmt.IdentifyDetails(e)
	if id == (eventfmt.DetailsID{}) {
		return nil, nil
	}
	if known := c.details[id]; known != nil {
		return known, nil
	}
	d := &detailValues{values: make([][]pq.Value, len(detailColumns))}
	for _, detail := range eventfmt.Details(e) {
		i := slices.IndexFunc(detailColumns, func(c column) bool { return c.name == detail.Key })
		if i < 0 {
			return nil, fmt.Errorf("the detail %s has no Parquet column", detail.Key)
		}
		d.values[i] = valuesOf(detail.Value)
		d.present |= 1 << i
	}
	c.details[id] = d
	c.textBytes += 2*entryBytes + len(e.Text) + id.HostPathBytes()
	return d, nil
}

func valuesOf(detail any) []pq.Value {
	items, isList := detail.([]string)
	if !isList {
		return []pq.Value{defined(pq.ValueOf(detail))}
	}
	values := make([]pq.Value, len(items))
	for i, item := range items {
		const definedInList = 2
		values[i] = pq.ByteArrayValue([]byte(item)).Level(min(i, 1), definedInList, 0)
	}
	return values
}

func defined(v pq.Value) pq.Value { return v.Level(0, 1, 0) }

func number(n int64) pq.Value {
	if n == tracelog.None {
		return pq.Value{}
	}
	return defined(pq.Int64Value(n))
}

func textValue(s string) pq.Value {
	if s == "" {
		return pq.Value{}
	}
	return defined(pq.ByteArrayValue([]byte(eventfmt.ValidText(s))))
}

// exactValue returns s in base64 if it is not valid UTF-8, which a Parquet string must be, and otherwise null.
func exactValue(s string) pq.Value {
	if utf8.ValidString(s) {
		return pq.Value{}
	}
	return textValue(base64.StdEncoding.EncodeToString([]byte(s)))
}
