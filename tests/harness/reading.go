//go:build linux

package harness

import (
	"fmt"
	"hash/maphash"
	"os"
	"sync"
)

// A cachedCommand is a reading command that keeps its last output, and does not run again while the logs are unchanged.
// The helpers of one test often ask for the same output, and under emulation starting iotrace is expensive.
type cachedCommand struct {
	args []string

	mu     sync.Mutex
	logs   uint64 // the hash of the paths and contents that gave output
	output string
}

var (
	catAsJSON    = cachedCommand{args: []string{"cat", "--format", "jsonl"}}
	reportAsJSON = cachedCommand{args: []string{"report", "--format", "json", "--top", "0"}}
)

// EventsJSON returns what `iotrace cat` prints as JSON lines.
func (l Logs) EventsJSON(t T) string { t.Helper(); return catAsJSON.run(t, l) }

// ReportJSON returns what `iotrace report` prints as JSON, with every file.
func (l Logs) ReportJSON(t T) string { t.Helper(); return reportAsJSON.run(t, l) }

func (c *cachedCommand) run(t T, l Logs) string {
	t.Helper()
	logs := l.hash(t)
	c.mu.Lock()
	last, output := c.logs, c.output
	c.mu.Unlock()
	if logs != last {
		output = l.Read(t, c.args...).Stdout
		c.mu.Lock()
		c.logs, c.output = logs, output
		c.mu.Unlock()
	}
	return output
}

var hashSeed = maphash.MakeSeed()

func (l Logs) hash(t T) uint64 {
	t.Helper()
	var hash maphash.Hash
	hash.SetSeed(hashSeed)
	fmt.Fprint(&hash, l)
	for _, path := range l.Paths(t) {
		content, err := os.ReadFile(path)
		Check(t, err)
		fmt.Fprintf(&hash, "%s\x00%s", path, content)
	}
	return hash.Sum64()
}
