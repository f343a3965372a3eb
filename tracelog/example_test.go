package tracelog_test

import (
	"bytes"
	"fmt"
	"log"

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
