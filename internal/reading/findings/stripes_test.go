package findings

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestAlignmentIsByStripeOrElseByBlock(t *testing.T) {
	striped := &tracelog.Layout{File: tracelog.FileID{Inode: 1}, Components: []tracelog.Component{{End: tracelog.None, StripeSize: mib}}}
	for name, c := range map[string]struct {
		file        tracelog.File
		first, size int
		want        float64
	}{
		"a page past the stripe":    {tracelog.File{Layout: striped, BlockSize: 4096}, 4096, mib, mib},
		"on the stripe":             {tracelog.File{Layout: striped, BlockSize: 4096}, 0, mib, 0},
		"less than a stripe":        {tracelog.File{Layout: striped, BlockSize: 4096}, 4096, 65536, 0},
		"a page past a large block": {tracelog.File{BlockSize: 65536}, 4096, mib, 65536},
		"on a small block":          {tracelog.File{BlockSize: 1024}, 1024, mib, 0},
	} {
		c.file.Path, c.file.Kind, c.file.ID = "/s/f", tracelog.KindRegular, striped.File
		var got float64
		for _, f := range repeat(t, 600, func(k *task, i int) {
			if k.files["/s/f"] = &c.file; c.file.Layout != nil {
				k.footer.Layouts = []tracelog.Layout{*c.file.Layout}
			}
			k.write(c.first+i*c.size, c.size)
		}) {
			got += f.Evidence["alignment"]
		}
		if got != c.want {
			t.Errorf("%s: misaligned to %v, want %v", name, got, c.want)
		}
	}
}

func TestOneStripe(t *testing.T) {
	judge := func(layout *analysis.Layout, writers int, bytes int64) []analysis.Finding {
		f := &analysis.File{Path: "/s/f", Layout: layout, Shared: &analysis.Sharing{Writers: writers}}
		f.BytesWritten = bytes
		return ranked(oneStripe(&analysis.Summary{Files: []*analysis.File{f}}), 0)
	}
	one := &analysis.Layout{StripeCount: 1}
	expect(t, "at the thresholds", judge(one, 4, 64*mib), "one-stripe")
	expect(t, "few ranks", judge(one, 3, 64*mib))
	expect(t, "a small file", judge(one, 4, 64*mib-1))
	expect(t, "two stripes", judge(&analysis.Layout{StripeCount: 2}, 4, 64*mib))
	expect(t, "an unknown layout", judge(nil, 4, 64*mib))
}
