// Package config reads the daemon's configuration file.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/docker/go-units"
	"github.com/pelletier/go-toml/v2"
)

// DefaultPath is read when no other file is named. It need not exist.
const DefaultPath = "/etc/iotrace/config.toml"

// Config is the file's content. A zero field means the default.
type Config struct {
	Rings    int      `toml:"rings"`
	RingSize RingSize `toml:"ring_size"`
	// Disable names optional probes to leave out.
	Disable []string `toml:"disable"`
}

// RingSize is the bytes in each of a job's rings.
type RingSize int

// UnmarshalText takes a size such as "16MiB".
func (s *RingSize) UnmarshalText(text []byte) error {
	size, err := units.RAMInBytes(strings.TrimSpace(string(text)))
	if err != nil || size < 64<<10 || size > 1<<30 || size&(size-1) != 0 {
		return fmt.Errorf("ring_size must be a power of two from 64KiB to 1GiB, not %q", text)
	}
	*s = RingSize(size)
	return nil
}

// Load reads the file at path, or at DefaultPath if path is empty.
func Load(path string) (Config, error) {
	named := path != ""
	if !named {
		path = DefaultPath
	}
	text, err := os.ReadFile(path)
	if !named && errors.Is(err, fs.ErrNotExist) {
		return Config{}, nil
	} else if err != nil {
		return Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	return parse(path, text)
}

func parse(path string, text []byte) (Config, error) {
	var c Config
	text = bytes.TrimPrefix(text, []byte("\ufeff")) // Windows editors write this
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&c)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return c, fmt.Errorf("%s:%d: unknown setting %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return c, fmt.Errorf("%s:%d: %s", path, line, strings.TrimPrefix(wrong.Error(), "toml: "))
	}
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// check covers values that were written as numbers, which the decoder takes as they are.
func (c *Config) check() error {
	if c.Rings < 0 || c.Rings > 64 {
		return fmt.Errorf("rings must be from 1 to 64, not %d", c.Rings)
	}
	if c.RingSize != 0 {
		return c.RingSize.UnmarshalText(fmt.Append(nil, int(c.RingSize)))
	}
	return nil
}
