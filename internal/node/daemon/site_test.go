package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMarkerThatCannotBeReplacedIsAnError(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	if err := os.MkdirAll(socket+".always/in-the-way", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, alwaysOn := range []bool{true, false} {
		if err := announce(socket, alwaysOn); err == nil || !strings.Contains(err.Error(), ".always") {
			t.Errorf("always_on = %v: got %v", alwaysOn, err)
		}
	}
}
