package state

import (
	"bytes"
	"encoding/gob"
	"os"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error that says %q", err, cause)
	}
}

func TestAJournalCutAnywhereGivesItsWholeEntries(t *testing.T) {
	path, entries := t.TempDir()+"/journal", []string{"first", "second", strings.Repeat("third", 60)}
	j, err := StartJournal(path, entries[0])
	check(t, err)
	ends := []int64{j.size()}
	for _, entry := range entries[1:] {
		check(t, j.Append(entry))
		ends = append(ends, j.size())
	}
	j.Close()
	for size := ends[2]; size >= 0; size-- {
		check(t, os.Truncate(path, size))
		whole, _ := slices.BinarySearch(ends, size+1)
		if got, err := ReadJournal[string](path); !slices.Equal(got, entries[:whole]) || (err != nil) != (whole == 0) {
			t.Fatalf("cut to %d bytes: got %q, %v", size, got, err)
		}
	}
}

func TestStateOfAnotherVersionIsRefused(t *testing.T) {
	type registration struct{ Job string }
	for cause, values := range map[string][]any{
		"version 0,":  {registration{"7"}},
		"version 99,": {99, registration{"7"}},
	} {
		var data bytes.Buffer
		encoder, path := gob.NewEncoder(&data), t.TempDir()+"/capture"
		for _, value := range values {
			check(t, encoder.Encode(value))
		}
		check(t, os.WriteFile(path, data.Bytes(), 0o600))
		_, err := Load[registration](path)
		expectError(t, err, cause)
	}
}

func TestAProgressFileHasOneWriterAtATime(t *testing.T) {
	path := t.TempDir() + "/progress"
	first, err := LockProgress(path, 0)
	check(t, err)
	first.Write(3, int64(42))
	_, err = LockProgress(path, 0)
	expectError(t, err, "still running")
	first.Close()

	next, err := LockProgress(path, 0)
	check(t, err)
	defer next.Close()
	for task, want := range map[int]int64{2: 0, 3: 42, 4: 0} {
		got := int64(-1)
		if next.Read(task, &got); got != want {
			t.Errorf("task %d: got %d, want %d", task, got, want)
		}
	}
}

func TestAStoreHasOneDaemonAtATime(t *testing.T) {
	socket := t.TempDir() + "/socket"
	first, err := Open(socket)
	check(t, err)
	_, err = Open(socket)
	expectError(t, err, "another daemon")
	check(t, first.Close())

	check(t, os.Mkdir(socket+".state", 0o700))
	check(t, os.Chmod(socket+".state", 0o750))
	_, err = Open(socket)
	expectError(t, err, "closed to others")
}
