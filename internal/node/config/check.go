package config

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
)

// checkRange returns an error that names the setting if its value is out of range.
func checkRange[T int | Size](key string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %v to %v, not %v", key, least, most, value)
	}
	return nil
}

// check validates what the decoder does not: the ranges of numbers and sizes, and paths.
func (c *Config) check() error {
	switch {
	case c.RingSize != 0 && (c.RingSize < 64<<10 || c.RingSize > 1<<30 || c.RingSize&(c.RingSize-1) != 0):
		return fmt.Errorf("ring_size must be a power of two from 64KiB to 1GiB, not %v", c.RingSize)
	case c.PinDir != "" && !filepath.IsAbs(c.PinDir):
		return fmt.Errorf("pin_dir must be an absolute path, not %q", c.PinDir)
	}
	return cmp.Or(c.Limits.check(), checkRange("rings", cmp.Or(c.Rings, 1), 1, 64))
}

// lineOf finds the line number of an error for which the decoder gives no position. It decodes ever longer prefixes of
// the text until the same error appears.
func lineOf(mistake error, text []byte) (number int) {
	end := 0
	for line := range bytes.Lines(text) {
		number, end = number+1, end+len(line)
		if _, err := decode(text[:end]); err != nil && err.Error() == mistake.Error() {
			break
		}
	}
	return number
}
