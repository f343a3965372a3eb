package config

import (
	"strings"
	"testing"
)

func TestAMistakeInThePolicyIsRefusedWithItsLine(t *testing.T) {
	for line, want := range map[string]string{
		"default_flags = 'levle=terse'": "policy.default_flags",
		"users = ['no such user']":      `does not know "no such user"`,
		"groups = [-1]":                 `does not know "-1"`,
		"site_dir = 'logs'":             "absolute",
		"always_on = 'yes'":             "",
		"always = true":                 "unknown setting",
	} {
		if _, err := parse("f", []byte("rings = 2\n[policy]\n"+line+"\n\n")); err == nil || !strings.HasPrefix(err.Error(), "f:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
