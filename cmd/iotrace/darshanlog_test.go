package main

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"
)

func TestADarshanLogIsNamedAsOne(t *testing.T) {
	t.Chdir(t.TempDir())
	gzipped := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
			t.Fatal("cannot compress:", err)
		}
		return packed.String()
	}
	const little, big = "\x37\x35\x64\x00\x00\x00\x00\x00", "\x00\x00\x00\x00\x00\x64\x35\x37"
	logs := map[string]string{
		"logs/1/job.darshan": "3.41\x00\x00\x00\x00" + little,
		"big-endian":         "3.10\x00\x00\x00\x00" + big,
		"version-2.iot":      gzipped("2.06\x00\x00\x00\x00" + big),
		"version-1":          gzipped("1.23" + strings.Repeat("\x00", 12)),
	}
	if err := os.MkdirAll("logs/1", 0o700); err != nil {
		t.Fatal(err)
	}
	paths := []string{"logs"}
	for name, content := range logs {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, name)
	}
	for _, path := range paths {
		for _, command := range []string{"report", "cat", "cat --follow", "diff " + path, "export --format parquet -o out"} {
			refusal := invoke(append(strings.Fields(command), path)...)
			refusal.checkRefused(t, 1, "Darshan log")
			refusal.checkRefused(t, 1, "use darshan-parser")
		}
	}

	writeLaterLog(t, 0, true)
	if err := os.Rename("0.iot", "logs/0.iot"); err != nil {
		t.Fatal(err)
	}
	if got := invoke("cat", "logs"); got.status != 0 || !strings.Contains(got.stdout, "/known") {
		t.Errorf("a Darshan log hides the iotrace log beside it: %+v", got)
	}
}
