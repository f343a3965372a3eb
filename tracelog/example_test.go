package tracelog_test

import (
	"bytes"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// This writes a small log and reads it back. For a log on disk, use Open in place of NewReader.
func Example() {
	var buffer bytes.Buffer
	writer, err := tracelog.NewWriter(&buffer, &tracelog.Header{Job: "42", Step: "0", Task: 3, Host: "node1"})
	if err != nil {
		log.Fatal(err)
	}
	input := &tracelog.File{Path: "/scratch/input"}
	for i := range int64(2) {
		event := tracelog.NewEvent(tracelog.OpRead, 1000*i)
		event.File, event.Offset, event.Size, event.Bytes = input, 4096*i, 4096, 4096
		if err := writer.Write(&event); err != nil {
			log.Fatal(err)
		}
	}
	if err := writer.Close(&tracelog.Footer{Exit: &tracelog.Exit{}}); err != nil {
		log.Fatal(err)
	}

	reader, err := tracelog.NewReader(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range reader.Events() {
		if err != nil {
			log.Fatal(err)
		}
		if event.File != nil {
			fmt.Println(reader.Header().Label(), event.Op, event.File.Path, event.Offset, event.Bytes)
		}
	}
	totals, err := reader.Totals()
	if err != nil {
		log.Fatal(err)
	}
	for _, total := range totals {
		fmt.Printf("%s: %d calls, %d bytes\n", total.Op, total.Calls, total.Bytes)
	}
	if damage := reader.Damage(); damage.Any() {
		fmt.Println("warning:", damage)
	}
	// Output:
	// iotrace-3@node1 read /scratch/input 0 4096
	// iotrace-3@node1 read /scratch/input 4096 4096
	// read: 2 calls, 8192 bytes
}

// sample is a folder of real logs, in each format, of one program.
const sample = "../tests/golden/testdata/format1/"

// Open reads binary, text and jsonl logs alike. To sum bytes by file, use the totals: unlike the events, they stay exact
// when events were filtered or dropped.
func ExampleOpen() {
	for _, name := range []string{"binary.iot", "text.iot", "jsonl.iot"} {
		reader, err := tracelog.Open(sample + name)
		if err != nil {
			log.Fatal(err)
		}
		totals, err := reader.Totals()
		if err != nil {
			log.Fatal(err)
		}
		written := map[string]int64{}
		for _, total := range totals {
			if total.Op == tracelog.OpWrite && total.File != nil {
				written[total.File.Path] += total.Bytes
			}
		}
		fmt.Println(name, written["/scratch/data"])
	}
	// Output:
	// binary.iot 8202
	// text.iot 8202
	// jsonl.iot 8202
}

// This lists the calls that failed.
func ExampleReader_Events() {
	reader, err := tracelog.Open(sample + "text.iot")
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range reader.Events() {
		if err != nil {
			log.Fatal(err)
		}
		if event.Errno != 0 && event.File != nil {
			fmt.Printf("%s %q: %s\n", event.Call, event.File.Path, event.Errno)
		}
	}
	// Output:
	// read "/scratch/copy \xff\xfe\n\"": EBADF
	// newfstatat "/scratch/missing": ENOENT
}

// A log is complete if the file has no damage and the tracer lost nothing. Blind spots name I/O that the tracer could
// not see at all.
func ExampleReader_Damage() {
	for _, name := range []string{"jsonl.iot", "unfinished.iot", "lost.iot"} {
		reader, err := tracelog.Open(sample + name)
		if err != nil {
			log.Fatal(err)
		}
		if err := reader.Verify(); err != nil {
			log.Fatal(err)
		}
		// Only an unfinished log has no footer, and that counts as damage.
		switch damage, footer := reader.Damage(), reader.Footer(); {
		case damage.Any():
			fmt.Printf("%s: %s\n", name, damage)
		case footer.Losses.Any():
			fmt.Printf("%s: %d events were dropped\n", name, footer.Losses.Events)
		default:
			fmt.Printf("%s: complete; blind spots: %d\n", name, len(footer.BlindSpots))
		}
	}
	// Output:
	// jsonl.iot: complete; blind spots: 1
	// unfinished.iot: unfinished (the task still runs, or the log was cut)
	// lost.iot: 1554 events were dropped
}

// This reads the logs of a job's tasks as one sequence in order of time. For logs on disk, Open each one.
func ExampleMerge() {
	const line = `{"time":"2026-01-02T03:04:0%d.000000000Z","op":%q,"path":"/scratch/shared"}` + "\n"
	var readers []*tracelog.Reader
	for task := range 2 {
		text := fmt.Sprintf(`{"iotrace":1,"header":{"Task":%d,"Host":"node1"}}`+"\n", task) +
			fmt.Sprintf(line, task, "open") + fmt.Sprintf(line, task+2, "close")
		reader, err := tracelog.NewReader(strings.NewReader(text), int64(len(text)))
		if err != nil {
			log.Fatal(err)
		}
		readers = append(readers, reader)
	}
	for entry, err := range tracelog.Merge(readers...) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(entry.Time().UTC().Format(time.TimeOnly), readers[entry.Log].Header().Label(), entry.Op)
	}
	// Output:
	// 03:04:00 iotrace-0@node1 open
	// 03:04:01 iotrace-1@node1 open
	// 03:04:02 iotrace-0@node1 close
	// 03:04:03 iotrace-1@node1 close
}

// This follows a log until its task ends.
func ExampleTail() {
	tail := tracelog.NewTail(sample + "binary.iot")
	var events int
	var footer *tracelog.Footer
	for footer == nil {
		progress, err := tail.Read(func(frame *tracelog.Frame, damage error) {
			if damage != nil {
				log.Print(damage)
			}
			events, footer = events+len(frame.Events), frame.Footer
		})
		if err != nil {
			log.Fatal(err)
		}
		if !progress {
			time.Sleep(100 * time.Millisecond)
		}
	}
	fmt.Println(events, "events, then", footer.Exit)
	// Output: 109 events, then exit 3
}

// This converts a text log to a binary one. A Writer computes the totals from the events that it is given, so the copy's
// totals leave out any events that the capture filtered or dropped.
func ExampleWriter() {
	reader, err := tracelog.Open(sample + "text.iot")
	if err != nil {
		log.Fatal(err)
	}
	var out bytes.Buffer
	writer, err := tracelog.NewWriter(&out, reader.Header())
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range reader.Events() {
		if err == nil {
			err = writer.Write(event)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	if err := writer.Close(reader.Footer()); err != nil {
		log.Fatal(err)
	}

	converted, err := tracelog.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(converted.Header().Label(), converted.Footer().Events, "events")
	// Output: iotrace-0@node1 58 events
}
