package analysis

import (
	"encoding/json"
	"time"
)

// Busy is the part of the wall time in which a call was in progress. An instant counts once, for the call that began
// first, so the parts add up to no more than Wall.
type Busy struct {
	Wall      time.Duration `json:"wall_ns"` // added up over tasks or ranks
	Read      time.Duration `json:"read_ns"`
	Write     time.Duration `json:"write_ns"`
	Meta      time.Duration `json:"meta_ns"`
	Sync      time.Duration `json:"sync_ns"`
	Share     float64       `json:"share"`     // of all four in Wall, from 0 to 1
	Estimated bool          `json:"estimated"` // from totals, which cannot show overlap
	// Busiest is the highest share of any one rank, where there are several.
	Busiest float64 `json:"busiest_share,omitempty"`
	// These two are for a part of a log in which calls may have no event. If none has one, the share is not known.
	LowerBound bool `json:"lower_bound,omitempty"`
	NotKnown   bool `json:"not_known,omitempty"`
}

// MarshalJSON leaves out the figures that are not known.
func (b Busy) MarshalJSON() ([]byte, error) {
	if b.NotKnown {
		return json.Marshal(map[string]any{"wall_ns": b.Wall, "not_known": true})
	}
	type fields Busy
	return json.Marshal(fields(b))
}

// Time returns the sum of the four parts.
func (b *Busy) Time() time.Duration { return b.Read + b.Write + b.Meta + b.Sync }

// Activity is when and how a task, a rank or a phase did its I/O.
type Activity struct {
	Start   time.Duration `json:"start_ns"` // of its first call; like End, zero without events
	End     time.Duration `json:"end_ns"`   // of its last
	Busy    Busy          `json:"busy"`
	Profile *Profile      `json:"profile,omitempty"`
}

// Profile describes the calls behind some Sums. Each part is nil without such calls.
type Profile struct {
	Read   *Transfers `json:"read,omitempty"`
	Write  *Transfers `json:"write,omitempty"`
	Mapped *Mapped    `json:"mapped,omitempty"`
	Other  *Latency   `json:"other_latency,omitempty"`
}

// Mapped describes the page faults that fetched from storage. Its rates are of the bytes fetched.
type Mapped struct {
	Elapsed          time.Duration `json:"elapsed_io_ns"`
	ElapsedBandwidth *float64      `json:"elapsed_bytes_per_s,omitempty"`
	BurstBandwidth   *float64      `json:"burst_bytes_per_s,omitempty"`
}

// SizeEdges are the largest sizes in each but the last of the bins of Transfers.Sizes. They are Darshan's.
var SizeEdges = [...]int64{100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30}

// Transfers describes reads, or writes. All but Bandwidth comes from events.
type Transfers struct {
	Bandwidth float64 `json:"bytes_per_s"` // over the summed durations of these calls
	// Elapsed is the time in which any of these calls was in progress. For writes, the syncs and closes that flush
	// them count too.
	Elapsed          time.Duration `json:"elapsed_io_ns,omitempty"`
	ElapsedBandwidth *float64      `json:"elapsed_bytes_per_s,omitempty"`
	// BurstBandwidth is from the first open to the last close of each burst. Only a whole trace and a burst have it.
	BurstBandwidth *float64 `json:"burst_bytes_per_s,omitempty"`
	Latency        *Latency `json:"latency,omitempty"`
	Sizes          []int64  `json:"sizes,omitempty"`
	Sequential     int64    `json:"sequential"`
	Strided        int64    `json:"strided"`
	Random         int64    `json:"random"`
	// These three are nil where the file system keeps no account of what is fetched.
	CacheHits   *int64   `json:"cache_hits,omitempty"`
	CacheMisses *int64   `json:"cache_misses,omitempty"`
	CachedShare *float64 `json:"cached_share,omitempty"` // by bytes; also nil unless nearly all reads have events
}

// Patterned returns the number of calls whose access pattern is known.
func (t *Transfers) Patterned() int64 { return t.Sequential + t.Strided + t.Random }

// Latency holds percentiles of the calls' durations, accurate to within 7%.
type Latency struct {
	Events int64         `json:"events"`
	P50    time.Duration `json:"p50_ns"`
	P90    time.Duration `json:"p90_ns"`
	P99    time.Duration `json:"p99_ns"`
	Max    time.Duration `json:"max_ns"`
}

// Balance compares the ranks of a step.
type Balance struct {
	By      string        `json:"by"` // "task", or "rank" for a launcher's
	Count   int           `json:"count"`
	Time    Spread        `json:"time_ns"` // summed
	Elapsed Spread        `json:"elapsed_io_ns"`
	Bytes   Spread        `json:"bytes"`
	Calls   Spread        `json:"calls"`
	Slowest Name          `json:"slowest"`  // who was longest in I/O: a task's label, or "rank 3@host"
	Start   time.Duration `json:"start_ns"` // of the slowest's first call
	End     time.Duration `json:"end_ns"`   // of its last
	// MedianEnd is when half of the ranks had done their last call.
	MedianEnd time.Duration `json:"median_end_ns"`
}

// Spread describes one figure across ranks.
type Spread struct {
	Min  int64   `json:"min"`
	Mean float64 `json:"mean"`
	Max  int64   `json:"max"`
	CV   float64 `json:"cv"` // standard deviation over mean
}
