package findings

import (
	"fmt"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

const (
	singleStripe = "one-stripe"

	manyWriters      = 4
	leastStripedSize = 64 << 20
)

// oneStripe finds the large files that many ranks write, and that lie on a single storage target.
func oneStripe(s *analysis.Summary) []finding {
	var worst *analysis.File
	found := finding{work: writing, Finding: analysis.Finding{ID: singleStripe, Evidence: evidence{}}}
	fits := func(f *analysis.File) bool {
		return f.Layout != nil && f.Layout.StripeCount == 1 && f.Shared != nil && f.Shared.Writers >= manyWriters && f.BytesWritten >= leastStripedSize
	}
	for _, f := range s.Files {
		if !fits(f) {
			continue
		}
		found.Stake += f.WriteTime + f.SyncTime
		found.Evidence["files"]++
		if worst == nil || f.WriteTime+f.SyncTime > worst.WriteTime+worst.SyncTime {
			worst = f
		}
	}
	if worst == nil {
		return nil
	}
	found.Path, found.Stake = worst.Path, s.Elapsed(found.Stake, fits)
	found.Message = analysis.Name(fmt.Sprintf("%d ranks write %s to a file of one stripe, so one storage target takes it all",
		worst.Shared.Writers, units.Size(worst.BytesWritten)))
	if others := int64(found.Evidence["files"]) - 1; others > 0 {
		found.Message += analysis.Name("; the stake includes " + counted(others, "other such file"))
	}
	found.Advice = "Stripe the folder before the file is made (lfs setstripe -c 8 DIR, or MPI-IO's hint striping_factor), " +
		"and remove the old file, which keeps its layout."
	found.Evidence["ranks"], found.Evidence["bytes"] = float64(worst.Shared.Writers), float64(worst.BytesWritten)
	return []finding{found}
}
