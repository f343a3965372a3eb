package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkFile(t *testing.T, name, beginning string, mode os.FileMode) {
	t.Helper()
	content, err := os.ReadFile(name)
	must(t, err)
	info, err := os.Stat(name)
	must(t, err)
	if !strings.HasPrefix(string(content), beginning) || info.Mode() != mode {
		t.Errorf("%s has mode %v and begins %.40q; want %v and %q", name, info.Mode(), content, mode, beginning)
	}
}

func TestTheOutputsNameChoosesTheFormat(t *testing.T) {
	twoTasksWithGaps(t)
	for args, want := range map[string]string{
		"-o a.html": "<!doctype", "-o b.HTM": "<!doctype", "-o c.Json": "{", "-o d.txt": "Trace", "-o html": "Trace",
		"-o e.html --format text": "Trace", "-o f.json --format html": "<!doctype",
	} {
		words := strings.Fields("report . " + args)
		invoke(words...)
		checkFile(t, words[3], want, 0o600)
	}
}

func TestAnOldOutputIsReplacedOnlyByAWholePrivateOne(t *testing.T) {
	twoTasksWithGaps(t)
	must(t, os.WriteFile("old", []byte("earlier"), 0o600))
	must(t, os.Chmod("old", 0o644))
	must(t, os.Symlink("old", "link"))
	invoke("report", "-o", "old", "--step", "7", ".").checkRefused(t, 1, "no log matches")
	checkFile(t, "old", "earlier", 0o644)
	invoke("report", "-o", "link", ".")
	checkFile(t, "old", "Trace", 0o600)
}

func TestOutputToAPipeDeviceOrDescriptor(t *testing.T) {
	twoTasksWithGaps(t)
	must(t, syscall.Mkfifo("fifo", 0o600))
	fifo, err := os.OpenFile("fifo", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer fifo.Close()
	log, err := os.OpenFile("log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	defer log.Close()
	fmt.Fprintln(log, "earlier")
	for _, output := range []string{"fifo", os.DevNull, fmt.Sprint("/dev/fd/", log.Fd())} {
		if got := invoke("report", "-o", output, "."); got.status != 0 {
			t.Errorf("-o %s: %+v", output, got)
		}
	}
	if piped, err := io.ReadAll(fifo); err != nil || !strings.HasPrefix(string(piped), "Trace") {
		t.Errorf("the FIFO gave %.40q and %v", piped, err)
	}
	checkFile(t, "log", "earlier\nTrace", 0o600)
}
