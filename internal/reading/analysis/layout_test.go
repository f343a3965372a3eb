package analysis

import (
	"fmt"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestProgressiveLayoutThatWasReadEarly(t *testing.T) {
	const mib = 1 << 20
	early := []tracelog.Component{{End: 4 * mib, StripeSize: mib, Targets: []uint32{0}}}
	late := []tracelog.Component{early[0], {Start: 4 * mib, End: tracelog.None, StripeSize: 2 * mib, Targets: []uint32{1, 2}}}
	for name, c := range map[string]struct {
		byTask [][]tracelog.Component
		bytes  int64
		want   *Layout
	}{
		"the file stayed within it":       {[][]tracelog.Component{early, early}, 2 * mib, &Layout{mib, 1}},
		"the file outgrew it":             {[][]tracelog.Component{early, early}, 2*mib + 1, nil},
		"the first task has the late one": {[][]tracelog.Component{late, early}, 64 * mib, &Layout{2 * mib, 2}},
		"the last task has the late one":  {[][]tracelog.Component{early, late}, 64 * mib, &Layout{2 * mib, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for task, components := range c.byTask {
				e := did(tracelog.OpWrite, "/scratch/shared", 7, c.bytes)
				footer := &tracelog.Footer{Layouts: []tracelog.Layout{{File: e.File.ID, Components: components}}}
				writeLog(t, fmt.Sprintf("%s/%d.iot", dir, task), "0", task, footer, e)
			}
			equal(t, c.want, summarize(t, ByBytes, 0, dir).Files[0].Layout)
		})
	}
}
