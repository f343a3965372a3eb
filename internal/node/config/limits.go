package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/docker/go-units"
)

// Limits cap the resources that users other than root can make the daemon use. docs/security.md explains each.
type Limits struct {
	MessageSize     Size `toml:"message_size"`
	Connections     int  `toml:"connections"`
	NodeConnections int  `toml:"node_connections"`
	Captures        int  `toml:"captures"`
	NodeCaptures    int  `toml:"node_captures"`
	Memory          Size `toml:"memory"`
	Threads         int  `toml:"threads"`
	LogLines        int  `toml:"log_lines"`
}

var defaultLimits = Limits{
	MessageSize: 256 << 10, Connections: 1024, NodeConnections: 4096, Captures: 256, NodeCaptures: 512, Memory: 32 << 30,
	Threads: 12288, LogLines: 600,
}

func (l *Limits) check() error {
	return cmp.Or(
		checkRange("limits.message_size", l.MessageSize, 4<<10, 256<<10),
		// Each request may block an OS thread, and Go's runtime allows 10,000 of those.
		checkRange("limits.connections", l.Connections, 1, 8192),
		checkRange("limits.node_connections", l.NodeConnections, 1, 8192),
		// Half of the task slots in the kernel's maps are kept for Slurm's steps.
		checkRange("limits.captures", l.Captures, 0, 1024),
		checkRange("limits.node_captures", l.NodeCaptures, 0, 1024),
		checkRange("limits.memory", l.Memory, 128<<20, 1<<50),
		checkRange("limits.threads", l.Threads, 16, 16384),
		checkRange("limits.log_lines", l.LogLines, 1, 1_000_000),
	)
}

// Size is a number of bytes.
type Size int64

// UnmarshalText takes a size such as "16MiB".
func (s *Size) UnmarshalText(text []byte) error {
	size, err := units.RAMInBytes(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf(`a size is written as "64KiB" or "1.5GiB", not %q`, text)
	}
	*s = Size(size)
	return nil
}

// String returns the size with a unit.
func (s Size) String() string { return units.BytesSize(float64(s)) }
