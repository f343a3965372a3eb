package config

import (
	"fmt"
	"strings"

	"github.com/docker/go-units"
)

// Limits bound what users other than root take of a node. docs/security.md explains each.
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

func (l *Limits) bounds() []bound {
	return []bound{
		sizeBound("limits.message_size", l.MessageSize, 4<<10, 256<<10),
		// A request may hold a thread, and the runtime allows 10,000.
		countBound("limits.connections", l.Connections, 1, 8192),
		countBound("limits.node_connections", l.NodeConnections, 1, 8192),
		// Half of the kernel's task slots stay Slurm's.
		countBound("limits.captures", l.Captures, 0, 1024),
		countBound("limits.node_captures", l.NodeCaptures, 0, 1024),
		sizeBound("limits.memory", l.Memory, 128<<20, 1<<50),
		countBound("limits.threads", l.Threads, 16, 16384),
		countBound("limits.log_lines", l.LogLines, 1, 1_000_000),
	}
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
