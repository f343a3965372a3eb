package findings

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	maxPlaces = 4096
	// mostOf is the share of a problem that the path of a finding must have. It is well above a half, so that of two
	// folders with nearly equal parts their parent is named.
	mostOf = 0.6
)

// figures describe the calls on some paths that are attributed to one cause.
type figures struct {
	tracelog.Counts       // the calls that fit the cause
	count           int64 // what the cause's thresholds count
	files, opens    int64
	unit            vote[int64] // the stripe or block that calls are misaligned to
	costs           costs       // all the work that the cause explains
	traits          vote[traits]
}

func (f *figures) add(other *figures) {
	f.Add(other.Counts)
	f.count += other.count
	f.files += other.files
	f.opens += other.opens
	f.unit.add(other.unit)
	f.costs.add(&other.costs)
	f.traits.add(other.traits)
}

func (f *figures) mean() int64 { return f.Bytes / max(f.Calls, 1) }

// areModest reports whether each open moves little data.
func (f *figures) areModest() bool { return f.opens > 0 && f.moved().bytes/f.opens < largeSize }

func byCount(f *figures) int64 { return f.count }
func byTime(f *figures) int64  { return int64(f.costs.time()) }

// places sums figures by path, to find the file, family or folder that has most of them. When it is full, it merges the
// deepest paths into their folders, but for the few that took much of the time.
type places struct {
	byFamily map[string]*family
	depth    int // of the longest name kept, or 0 for any
	time     time.Duration
	key      []byte
}

// family is the names in one folder that differ only in their digits.
type family struct {
	name string // of its first member
	many bool
	figures
}

func (p *places) add(name string, many bool, f *figures) {
	p.time += f.costs.time()
	p.merge(name, many, f)
	for len(p.byFamily) > maxPlaces {
		old, deepest := p.list(), 0
		for _, f := range old {
			if !p.isCostly(&f.figures) {
				deepest = max(deepest, strings.Count(f.name, "/"))
			}
		}
		p.byFamily, p.depth = nil, deepest-1
		if p.depth <= 0 {
			p.depth = -1
		}
		for _, f := range old {
			p.merge(f.name, f.many, &f.figures)
		}
	}
}

func (p *places) addAll(families []*family) {
	for _, f := range families {
		p.add(f.name, f.many, &f.figures)
	}
}

func (p *places) isCostly(f *figures) bool { return f.costs.time() > p.time/64 }

func (p *places) merge(name string, many bool, f *figures) {
	if p.depth != 0 && !p.isCostly(f) {
		if folder := cutTo(name, max(p.depth, 0)); folder != name {
			name, many = folder, false
		}
	}
	p.key = appendPattern(p.key[:0], name)
	if known := p.byFamily[string(p.key)]; known != nil {
		known.add(f)
		known.many = known.many || many || known.name != name
		return
	}
	if p.byFamily == nil {
		p.byFamily = map[string]*family{}
	}
	p.byFamily[string(p.key)] = &family{name, many, *f}
}

// list returns the families in a fixed order, because votes depend on it.
func (p *places) list() []*family {
	return slices.SortedFunc(maps.Values(p.byFamily), func(a, b *family) int { return cmp.Compare(a.name, b.name) })
}

// cutTo returns the first parts of a path, up to that many.
func cutTo(name string, depth int) string {
	for n := strings.Count(name, "/"); n > depth; n-- {
		name = name[:strings.LastIndexByte(name, '/')]
	}
	return name
}

// appendPattern puts a star for each run of digits in the last part of name, but for an extension such as .h5.
func appendPattern(b []byte, name string) []byte {
	base := strings.LastIndexByte(name, '/') + 1
	b = append(b, name[:base]...)
	extension := path.Ext(name)
	if len(extension) > 4 || len(extension) > 1 && extension[1] <= '9' {
		extension = ""
	}
	inDigits := false
	for _, c := range []byte(name[base : len(name)-len(extension)]) {
		isDigit := '0' <= c && c <= '9'
		if !isDigit {
			b = append(b, c)
		} else if !inDigits {
			b = append(b, '*')
		}
		inDigits = isDigit
	}
	return append(b, extension...)
}

// place is a file, a folder with all below it, or the pattern of a family. The empty place holds everything.
type place string

func (p place) holds(name string) bool {
	if p == "" || options.Within(name, string(p)) {
		return true
	}
	folder, base := path.Split(string(p))
	if !strings.Contains(base, "*") || !strings.HasPrefix(name, folder) {
		return false
	}
	member, _, _ := strings.Cut(name[len(folder):], "/")
	return string(appendPattern(make([]byte, 0, 64), member)) == base
}

func (p place) picks(f *analysis.File) bool { return p.holds(string(f.Path)) }

// split returns the sum of the families in the place, and the other families.
func (p place) split(families []*family) (inside *figures, outside []*family) {
	inside = new(figures)
	for _, f := range families {
		if p.holds(f.name) {
			inside.add(&f.figures)
		} else {
			outside = append(outside, f)
		}
	}
	return inside, outside
}

// dominant returns the deepest place that has most of the weight. If only the root has, it looks in the heaviest of the
// root's folders.
func dominant(families []*family, weigh func(*figures) int64) place {
	weights := map[string]int64{}
	var total, unnamed int64
	for _, f := range families {
		name, weight := f.name, weigh(&f.figures)
		if name == "" {
			unnamed += weight
		} else if f.many {
			name = string(appendPattern(nil, name))
		}
		for total += weight; len(name) > 1; name = path.Dir(name) {
			weights[name] += weight
		}
	}
	var top string
	for name, weight := range weights {
		if strings.Count(name, "/") == 1 && cmp.Or(cmp.Compare(weight, weights[top]), cmp.Compare(top, name)) > 0 {
			top = name
		}
	}
	if unnamed > weights[top] {
		return ""
	}
	if ratio(weights[top], total) < mostOf {
		total = weights[top]
	}
	deepest := top
	for name, weight := range weights {
		if ratio(weight, total) >= mostOf && len(name) > len(deepest) && options.Within(name, top) {
			deepest = name
		}
	}
	return place(deepest)
}
