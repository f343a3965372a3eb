package findings

import (
	"cmp"
	"path"
	"strings"
)

const maxPlaces = 4096

// places sums a weight by path, to find the file, family or folder that has most of it. When it is full, it merges the
// deepest paths into their folders.
type places struct {
	byFamily map[string]*family
	depth    int // of the longest name kept, or 0 for any
	key      []byte
}

// family is the names in one folder that differ only in their digits.
type family struct {
	name   string // of its first member
	many   bool
	weight int64
}

func (p *places) add(name string, weight int64) {
	p.merge(family{name: name, weight: weight})
	for len(p.byFamily) > maxPlaces {
		old, deepest := p.byFamily, 0
		for _, f := range old {
			deepest = max(deepest, strings.Count(f.name, "/"))
		}
		p.byFamily, p.depth = nil, deepest-1
		if p.depth <= 0 {
			p.depth = -1
		}
		for _, f := range old {
			p.merge(*f)
		}
	}
}

func (p *places) merge(f family) {
	if p.depth != 0 {
		for n := strings.Count(f.name, "/"); n > max(p.depth, 0); n-- {
			f.name, f.many = f.name[:strings.LastIndexByte(f.name, '/')], false
		}
	}
	p.key = appendPattern(p.key[:0], f.name)
	if known := p.byFamily[string(p.key)]; known != nil {
		known.weight += f.weight
		known.many = known.many || f.many || known.name != f.name
		return
	}
	if p.byFamily == nil {
		p.byFamily = map[string]*family{}
	}
	p.byFamily[string(p.key)] = new(f)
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

// dominant returns the deepest path that has over half of the weight. If only the root has, it returns the heaviest
// family.
func (p *places) dominant() string {
	weights := map[string]int64{}
	var total, most int64
	var heaviest, deepest string
	for pattern, f := range p.byFamily {
		name := f.name
		if f.many {
			name = pattern
		}
		total += f.weight
		if f.weight > most || f.weight == most && name < heaviest {
			heaviest, most = name, f.weight
		}
		for ; len(name) > 1; name = path.Dir(name) {
			weights[name] += f.weight
		}
	}
	for name, weight := range weights {
		if 2*weight > total && len(name) > len(deepest) {
			deepest = name
		}
	}
	return cmp.Or(deepest, heaviest)
}
