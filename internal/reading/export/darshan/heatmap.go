package darshan

import (
	"maps"
	"slices"
	"time"
)

const (
	heatmapName   = "heatmap:POSIX"
	maxBins       = 200
	firstBinWidth = int64(100 * time.Millisecond)
)

// A heatmap has the bytes that one rank moved in each interval of time. Its bins double in width until they cover the
// job.
type heatmap struct {
	width int64
	bins  [directions][maxBins]int64
}

func (j *job) heatmapOf(rank int64) *heatmap {
	if j.heatmaps[rank] == nil {
		j.heatmaps[rank] = &heatmap{width: firstBinWidth}
	}
	return j.heatmaps[rank]
}

func (h *heatmap) reach(end int64) {
	for ; end/maxBins >= h.width; h.width *= 2 {
		for direction, narrow := range h.bins {
			h.bins[direction] = [maxBins]int64{}
			for i, bytes := range narrow {
				h.bins[direction][i/2] += bytes
			}
		}
	}
}

// add spreads bytes evenly over a call's time.
func (h *heatmap) add(direction int, bytes int64, s span) {
	h.reach(s.end)
	bin, placed := s.start/h.width, int64(0)
	for ; bin < s.end/h.width; bin++ {
		due := int64(float64(bytes) * float64((bin+1)*h.width-s.start) / float64(s.end-s.start))
		h.bins[direction][bin] += due - placed
		placed = due
	}
	h.bins[direction][bin] += bytes - placed
}

// putHeatmaps writes records of version 1, all with the same bins.
func (j *job) putHeatmaps() {
	if len(j.heatmaps) == 0 {
		return
	}
	id, length := recordID(heatmapName), j.end-j.start
	j.putName(id, heatmapName)
	for _, rank := range slices.Sorted(maps.Keys(j.heatmaps)) {
		h := j.heatmaps[rank]
		h.reach(length)
		count := length/h.width + 1
		b := appendFloats(appendInts(nil, int64(id), rank), seconds(h.width))
		b = appendInts(b, count, 0, 0) // the zeros are pointers, for the reader to set
		j.heat.put(appendInts(appendInts(b, h.bins[writing][:count]...), h.bins[reading][:count]...))
	}
}
