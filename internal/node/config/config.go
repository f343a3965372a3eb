// Package config reads the daemon's configuration file.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/hpc-iotrace/iotrace/internal/options"
)

// DefaultPath is read when no other file is named. It need not exist.
const DefaultPath = "/etc/iotrace/config.toml"

// Config is the file's content. If Rings or RingSize is zero, the collector chooses it.
type Config struct {
	Rings    int  `toml:"rings"`
	RingSize Size `toml:"ring_size"`
	// Disable names optional probes to leave out.
	Disable []string `toml:"disable"`
	// PinDir is a folder on a BPF file system, where BPF objects are pinned so that captures survive a restart.
	PinDir  string  `toml:"pin_dir"`
	Notices Notices `toml:"notices"`
	Policy  Policy  `toml:"policy"`
	Limits  Limits  `toml:"limits"`
	Metrics Metrics `toml:"metrics"`
}

// Notices configures the warnings about recurring conditions, such as slow calls: which are reported, how often, and
// where they go besides the task's log.
type Notices struct {
	Threshold options.Severity `toml:"threshold"`
	Interval  Duration         `toml:"interval"`
	Slow      Duration         `toml:"slow"`
	To        []Destination    `toml:"to"`
}

// Destination is a place for notices.
type Destination struct{ name string }

// The destinations.
var (
	ToDaemon = Destination{"daemon"}
	ToSyslog = Destination{"syslog"}
	ToStderr = Destination{"stderr"}
)

// UnmarshalText takes a destination's name.
func (d *Destination) UnmarshalText(text []byte) error {
	if *d = (Destination{strings.ToLower(string(text))}); *d != ToDaemon && *d != ToSyslog && *d != ToStderr {
		return fmt.Errorf("notices go to daemon, syslog or stderr, not %q", text)
	}
	return nil
}

// Duration is a positive time with a unit. It is a struct so that the decoder rejects a bare number.
type Duration struct{ time.Duration }

// UnmarshalText takes a time such as "1.5s".
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(strings.ReplaceAll(string(text), " ", "")); err != nil || d.Duration <= 0 {
		return fmt.Errorf(`a time must be positive and have a unit, as "1.5s" does, not %q`, text)
	}
	return nil
}

func defaults() Config {
	return Config{Policy: Policy{SiteDir: "/var/log/iotrace"}, Limits: defaultLimits, Notices: Notices{
		Threshold: options.Warning, Interval: Duration{time.Minute}, Slow: Duration{time.Second}, To: []Destination{ToDaemon},
	}}
}

// Load reads the file at path, or at DefaultPath if path is empty.
func Load(path string) (Config, error) {
	text, err := os.ReadFile(cmp.Or(path, DefaultPath))
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return defaults(), nil
	} else if err != nil {
		return Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	return parse(cmp.Or(path, DefaultPath), text)
}

func decode(text []byte) (Config, error) {
	c := defaults()
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&c); err != nil {
		return c, err
	}
	err := cmp.Or(c.check(), c.Policy.resolve())
	return c, err
}

func parse(path string, text []byte) (Config, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff")) // the byte order mark that Windows editors write
	c, err := decode(text)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return c, fmt.Errorf("%s:%d: unknown setting %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return c, fmt.Errorf("%s:%d: %s", path, line, strings.TrimPrefix(wrong.Error(), "toml: "))
	}
	if err != nil {
		return c, fmt.Errorf("%s:%d: %w", path, lineOf(err, text), err)
	}
	return c, nil
}
