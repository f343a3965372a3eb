package filesystem

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The files hold the attribute as Lustre 2.17 gave it, and the expected values are what `lfs getstripe` printed.
func TestParseLayout(t *testing.T) {
	const mib = 1 << 20
	for name, want := range map[string][]tracelog.Component{
		"two": {{End: tracelog.None, StripeSize: 4 * mib, Targets: []uint32{0, 1}, Pattern: 1}},
		// Its third component has no storage yet.
		"growing": {
			{End: 2 * mib, StripeSize: mib, Targets: []uint32{0}, Pattern: 1, Flags: instantiated},
			{Start: 2 * mib, End: 64 * mib, StripeSize: 2 * mib, Targets: []uint32{1, 0}, Pattern: 1, Flags: instantiated},
		},
	} {
		value, err := os.ReadFile("testdata/" + name + ".lov")
		if err != nil {
			t.Fatal(err)
		}
		got, err := ParseLayout(value)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
		for size := range value {
			if got, err := ParseLayout(value[:size]); err == nil && !cmp.Equal(want, got) {
				t.Errorf("the first %d bytes of %s give %+v", size, name, got)
			}
		}
	}
}
