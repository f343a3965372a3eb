package analysis

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// mostUncounted is how much of the reading a figure about storage may pass over and still be given. Even a job that
// keeps to one file system reads its libraries from another.
const mostUncounted = 0.01

const smallestPage = 4096

// Fetched is the bytes that reads or faults took from storage, on the file systems that keep that account.
type Fetched struct {
	Bytes int64 `json:"-"`
	// These weigh the reads and faults on such file systems, and on others.
	counted, uncounted int64
}

// Known reports whether Bytes speaks for the whole.
func (f Fetched) Known() bool {
	return float64(f.uncounted) <= mostUncounted*float64(f.counted+f.uncounted)
}

// IsZero has JSON leave out what is not known.
func (f Fetched) IsZero() bool { return !f.Known() }

// MarshalJSON gives the bytes.
func (f Fetched) MarshalJSON() ([]byte, error) { return strconv.AppendInt(nil, f.Bytes, 10), nil }

// UnmarshalJSON is the reverse.
func (f *Fetched) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &f.Bytes) }

// countsFetches trusts a file of no known type: that is one from an event of a text log, which has the figure or not.
func countsFetches(f *tracelog.File) bool {
	return isNamed(f) && f.Flags&tracelog.StorageUncounted == 0 && (f.FSType == "" || filesystem.Has(f.FSType, filesystem.CountsFetches))
}

func (f *Fetched) add(t *tracelog.Total) {
	weight := t.Bytes
	if t.Op == tracelog.OpFault {
		weight = t.Calls * smallestPage
	}
	if countsFetches(t.File) {
		f.merge(Fetched{Bytes: t.Storage, counted: weight})
	} else {
		f.uncounted += weight
	}
}

func (f *Fetched) merge(other Fetched) {
	f.Bytes += other.Bytes
	f.counted += other.counted
	f.uncounted += other.uncounted
}

// judgeCache says how much of a read came from the cache. What an earlier read of the file fetched ahead did not.
func (u *use) judgeCache(c *sample, e *tracelog.Event, call *tracelog.Total) {
	if e.Storage == tracelog.None || !countsFetches(call.File) {
		return
	}
	if c.cache = cacheHit; e.Storage > 0 {
		c.cache = cacheMiss
	}
	u.ahead += e.Storage
	fetched := min(u.ahead, call.Bytes)
	u.ahead -= fetched
	c.judgedBytes, c.cachedBytes = call.Bytes, call.Bytes-fetched
}

// describeCache may be asked of a nil flow, which is that of no events.
func (t *Transfers) describeCache(f *flow, sums *Sums) {
	if !sums.Storage.Known() {
		t.CacheHits, t.CacheMisses = nil, nil
	} else if f != nil && f.judgedBytes > 0 && float64(f.judgedBytes) >= (1-mostUncounted)*float64(sums.BytesRead) {
		const digits = 1e4
		t.CachedShare = new(math.Round(digits*float64(f.cachedBytes)/float64(f.judgedBytes)) / digits)
	}
}

// uncountedTypes lists the file systems whose figures about storage are left out.
func uncountedTypes(mounts []*Mount) (types []Name) {
	for _, m := range mounts {
		if !m.Storage.Known() {
			types = append(types, m.FSType)
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}
