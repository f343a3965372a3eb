package top

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/control"
)

// replyRoom leaves space for a reply's other fields, and for the signs of life before it.
const replyRoom = control.MaxMessage - 4096

var escaper = strings.NewReplacer("%", "%25", " ", "%20")

// fields lists a row in the order of docs/protocol.md.
func (r *row) fields() ([]*string, []*int64) {
	return []*string{&r.job, &r.name, &r.user, &r.step, &r.path, &r.longestOp, &r.longestPath}, []*int64{
		&r.uid, &r.task, &r.total.Read, &r.total.Written, &r.total.Operations, &r.total.Metadata,
		&r.recent.Read, &r.recent.Written, &r.recent.Operations, &r.recent.Metadata, &r.inFlight, &r.longest,
	}
}

func (r *row) encode() string {
	texts, numbers := r.fields()
	words := make([]string, 0, len(texts)+len(numbers))
	for _, text := range texts {
		words = append(words, escaper.Replace(*text))
	}
	for _, number := range numbers {
		words = append(words, strconv.FormatInt(*number, 10))
	}
	return strings.Join(words, " ")
}

func decodeRow(line string) (r *row, err error) {
	r = new(row)
	texts, numbers := r.fields()
	words := strings.Split(line, " ")
	if len(words) < len(texts)+len(numbers) {
		return nil, errors.New("a row is too short")
	}
	for i, text := range texts {
		if *text, err = url.PathUnescape(words[i]); err != nil {
			return nil, err
		}
	}
	for i, number := range numbers {
		if *number, err = strconv.ParseInt(words[len(texts)+i], 10, 64); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Reply returns as many rows as fit a message. Rates are since before, which may be empty.
func Reply(view View, before, now Snapshot) control.Message {
	t := makeTable(view, before, now)
	reply, room := control.OK().Add("window", strconv.FormatInt(int64(t.window), 10)), replyRoom
	for i, r := range t.rows {
		line := r.encode()
		if room -= len("row=\x00") + len(line); room < 0 {
			t.omitted = len(t.rows) - i
			break
		}
		reply.Add("row", line)
	}
	return reply.Add("omitted", strconv.Itoa(t.omitted))
}

// fetch asks for a new table or, with again, for another view of the last.
func fetch(socket string, view View, again bool) (*table, error) {
	request := control.Request("top").Add("by", view.By).Add("sort", view.Sort)
	if again {
		request.Add("again", "1")
	}
	reply, err := control.Call(socket, request)
	if err != nil {
		return nil, err
	}
	t, err := decodeTable(view, reply)
	if err != nil {
		return nil, fmt.Errorf("reading the daemon's table: %w", err)
	}
	return t, nil
}

func decodeTable(view View, reply control.Message) (*table, error) {
	window, windowErr := strconv.ParseInt(reply.Get("window"), 10, 64)
	omitted, omittedErr := reply.Number("omitted")
	t := &table{View: view, window: time.Duration(window), omitted: omitted}
	for _, line := range reply["row"] {
		r, err := decodeRow(line)
		if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, r)
	}
	return t, errors.Join(windowErr, omittedErr)
}
