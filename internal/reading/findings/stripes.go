package findings

import (
	"fmt"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

const (
	manyWriters      = 4
	leastStripedSize = 64 << 20
)

// oneStripe finds the large files that many ranks write, and that lie on a single storage target.
func oneStripe(files []*analysis.File) []analysis.Finding {
	var worst *analysis.File
	found := analysis.Finding{ID: "one-stripe", Evidence: evidence{}}
	for _, f := range files {
		if f.Layout == nil || f.Layout.StripeCount != 1 || f.Shared == nil || f.Shared.Writers < manyWriters || f.BytesWritten < leastStripedSize {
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
	found.Path = worst.Path
	found.Message = analysis.Name(fmt.Sprintf("%d ranks write %s to a file of one stripe, so one storage target takes it all",
		worst.Shared.Writers, units.Size(worst.BytesWritten)))
	found.Advice = "Stripe the folder before the file is made (lfs setstripe -c 8 DIR, or MPI-IO's hint striping_factor), " +
		"and remove the old file, which keeps its layout."
	found.Evidence["ranks"], found.Evidence["bytes"] = float64(worst.Shared.Writers), float64(worst.BytesWritten)
	return []analysis.Finding{found}
}
