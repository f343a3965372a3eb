package daemon

import "testing"

func TestCommonFolder(t *testing.T) {
	for want, folders := range map[string][]string{
		"/w/logs": {"/w/logs", "/w/logs"},
		"/w":      {"/w/task1", "/w/task10"},
		"/":       {"/a", "/b"},
	} {
		if got := commonFolder(folders); got != want {
			t.Errorf("%q gave %s, want %s", folders, got, want)
		}
	}
}
