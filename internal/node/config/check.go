package config

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
)

// bound is what a setting must keep to, and whether it does.
type bound struct {
	key  string
	kept bool
	rule string
}

func countBound(key string, n, least, most int) bound {
	return bound{key, least <= n && n <= most, fmt.Sprintf("from %d to %d, not %d", least, most, n)}
}

func sizeBound(key string, s, least, most Size) bound {
	return bound{key, least <= s && s <= most, fmt.Sprintf("from %v to %v, not %v", least, most, s)}
}

// check covers what the decoder takes as it is, such as numbers.
func (c *Config) check() error {
	for _, b := range append(c.Limits.bounds(),
		countBound("rings", cmp.Or(c.Rings, 1), 1, 64),
		bound{"ring_size", c.RingSize == 0 || validRingSize(int64(c.RingSize)), fmt.Sprintf("%s, not %d", ringSizeRule, c.RingSize)},
		bound{"pin_dir", c.PinDir == "" || filepath.IsAbs(c.PinDir), fmt.Sprintf("an absolute path, not %q", c.PinDir)},
	) {
		if !b.kept {
			return fmt.Errorf("%s must be %s", b.key, b.rule)
		}
	}
	return nil
}

// lineOf finds a mistake for which the decoder gives no place: it is on the first line with which it appears.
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
