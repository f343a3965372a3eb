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
		"rings = 2\nring_sise = 1":                  `f:2: unknown setting "ring_sise"`,
		"\n\nring_size = '3MiB'":                    "f:3: ring_size must be a power of two",
		"\nring_size = 1000":                        "f:2: ring_size must be a power of two",
		"ring_size = -4\n\n":                        "f:1: ring_size must be a power of two",
		"# many\nRings = 100":                       "f:2: rings must be from 1 to 64",
		"rings = -1\nring_size = '1m'":              "f:1: rings must be from 1 to 64",
		"\npin_dir = 'pins'":                        "f:2: pin_dir must be an absolute path",
		"[notices]\nthreshold = 9":                  "f:2: ",
		"[notices]\ninterval = 9":                   "f:2: ",
		"[limits]\n\nconnections = 0":               "f:3: limits.connections must be from 1 to 8192, not 0",
		"limits.node_captures = 2048":               "f:1: limits.node_captures must be from 0 to 1024",
		"\nlimits = {log_lines = 5, captures = -1}": "f:2: limits.captures must be",
		"[limits]\nmemory = 'lots'":                 "f:2: a size is written as",
		"[limits]\nmemory = 32":                     "f:2: limits.memory must be from 128MiB",
		"[limits]\nmessage_size = '1MiB'":           "f:2: limits.message_size must be from 4KiB to 256KiB, not 1MiB",
		"[limits]\nconections = 1":                  `f:2: unknown setting "limits.conections"`,
		"rings = two":                               "f:1:",
	} {
		if _, err := parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
