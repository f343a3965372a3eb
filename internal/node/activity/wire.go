package activity

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

// replyRoom leaves space for a reply's other fields, including the "wait" fields that a busy daemon sends first.
const replyRoom = control.MaxMessage - 4096

var escaper = strings.NewReplacer("%", "%25", " ", "%20")

// fields returns pointers to a row's text and number fields, in the order of docs/protocol.md.
func (r *Row) fields() ([]*string, []*int64) {
	return []*string{&r.Job, &r.Name, &r.User, &r.Step, &r.Path, &r.LongestOp, &r.LongestPath}, []*int64{
		&r.UID, &r.Task, &r.Total.Read, &r.Total.Written, &r.Total.Operations, &r.Total.Metadata,
		&r.Recent.Read, &r.Recent.Written, &r.Recent.Operations, &r.Recent.Metadata, &r.InFlight, &r.Longest,
	}
}

func (r *Row) encode() string {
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

func decodeRow(line string) (r *Row, err error) {
	r = new(Row)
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

// Reply answers a "top" request with as many rows as fit in a message. Rates cover the time from before to now; they are
// zero if before is the zero Snapshot.
func Reply(view View, before, now Snapshot) control.Message {
	t := makeTable(view, before, now)
	reply, room := control.OK().Add("window", strconv.FormatInt(int64(t.Window), 10)), replyRoom
	for i, r := range t.Rows {
		line := r.encode()
		if room -= len("row=\x00") + len(line); room < 0 {
			t.Omitted = len(t.Rows) - i
			break
		}
		reply.Add("row", line)
	}
	return reply.Add("omitted", strconv.Itoa(t.Omitted))
}

// Fetch asks the daemon for a table. With again, the daemon reuses its last snapshots and changes only the view.
func Fetch(socket string, view View, again bool) (*Table, error) {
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

func decodeTable(view View, reply control.Message) (*Table, error) {
	window, windowErr := strconv.ParseInt(reply.Get("window"), 10, 64)
	omitted, omittedErr := reply.Number("omitted")
	t := &Table{View: view, Window: time.Duration(window), Omitted: omitted}
	for _, line := range reply["row"] {
		r, err := decodeRow(line)
		if err != nil {
			return nil, err
		}
		t.Rows = append(t.Rows, r)
	}
	return t, errors.Join(windowErr, omittedErr)
}
