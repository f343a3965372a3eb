package config

import (
	"strings"
	"testing"
)

func TestSizesAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{
		`ring_size = "4MiB"`, `ring_size = "4m"`, `ring_size = " 4 MB "`, `ring_size = 4194304`, "\ufeffring_size = '4096k'\r\n",
	} {
		if c, err := parse("f", []byte(text)); err != nil || c.RingSize != 4<<20 {
			t.Errorf("%q gave %d, %v", text, c.RingSize, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"rings = 2\nring_sise = 1": `f:2: unknown setting "ring_sise"`,
		"\n\nring_size = '3MiB'":   "f:3: ring_size must be a power of two",
		"ring_size = 1000":         "ring_size must be a power of two",
		"rings = 100":              "rings must be from 1 to 64",
		"rings = two":              "f:1:",
	} {
		if _, err := parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
