package analysis

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// mostUncounted is the largest share of the reading that may be on file systems that do not count fetches, before a
// figure about storage is left out. It is above zero because even a job that uses one file system reads its libraries
// from another.
const mostUncounted = 0.01

const smallestPage = 4096

// Fetched is the bytes that reads or faults took from storage, on the file systems for which the kernel counts them.
type Fetched struct {
	Bytes int64 `json:"-"`
	// The bytes of reads and faults on such file systems, and on the others. A fault counts as one page.
	counted, uncounted int64
}

// Known reports whether Bytes covers nearly all of the reading.
func (f Fetched) Known() bool {
	return float64(f.uncounted) <= mostUncounted*float64(f.counted+f.uncounted)
}

// IsZero makes JSON's omitzero leave out a value that is not known.
func (f Fetched) IsZero() bool { return !f.Known() }

// MarshalJSON writes Bytes as a plain number.
func (f Fetched) MarshalJSON() ([]byte, error) { return strconv.AppendInt(nil, f.Bytes, 10), nil }

// UnmarshalJSON reads a plain number into Bytes.
func (f *Fetched) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &f.Bytes) }

// countsFetches reports whether the kernel counts what is fetched from a file. A file without a file system type comes
// from an event of a text log. It is accepted, because such an event carries the count only where it is valid.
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

// measureCache computes how much of a read came from the page cache. Bytes that an earlier read of the file fetched by
// read-ahead count as fetched, not as cached.
func (u *fileUse) measureCache(c *sample, e *tracelog.Event, call *tracelog.Total) {
	if e.Storage == tracelog.None || !countsFetches(call.File) {
		return
	}
	if c.cache = cacheHit; e.Storage > 0 {
		c.cache = cacheMiss
	}
	u.ahead += e.Storage
	fetched := min(u.ahead, call.Bytes)
	u.ahead -= fetched
	c.measuredBytes, c.cachedBytes = call.Bytes, call.Bytes-fetched
}

// describeCache sets the cached share, or removes the cache figures if they are not known. A nil flow stands for no
// events.
func (t *Transfers) describeCache(f *flow, sums *Sums) {
	if !sums.Storage.Known() {
		t.CacheHits, t.CacheMisses = nil, nil
	} else if f != nil && f.measuredBytes > 0 && float64(f.measuredBytes) >= (1-mostUncounted)*float64(sums.BytesRead) {
		const digits = 1e4
		t.CachedShare = new(math.Round(digits*float64(f.cachedBytes)/float64(f.measuredBytes)) / digits)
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
