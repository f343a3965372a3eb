package analysis

import (
	"math/big"
	"slices"
	"strings"
)

// sharers counts the members of one step that moved bytes in a file.
type sharers struct {
	Sharing
	hosts big.Int // a bit set of host numbers
}

func (s *sharers) add(who *stepMember) {
	if s.Ranks++; s.hosts.Bit(who.host) == 0 {
		s.hosts.SetBit(&s.hosts, who.host, 1)
		s.Hosts++
	}
}

// movedBy records that a member read or wrote the file. The calls for one member must be consecutive, and so must those
// for one step.
func (f *fileBuilder) movedBy(who *stepMember, wrote bool) {
	switch last := f.lastMember; {
	case last == who:
	case last == nil || last.step != who.step:
		f.sharers, f.lastWriter = nil, nil
	default:
		if f.sharers == nil {
			f.sharers = new(sharers)
			if f.sharers.add(last); f.lastWriter != nil {
				f.sharers.Writers++
			}
		}
		if f.sharers.add(who); f.Shared == nil || f.sharers.Ranks > f.Shared.Ranks {
			f.Shared = &f.sharers.Sharing
		}
	}
	if f.lastMember = who; wrote && f.lastWriter != who {
		if f.lastWriter = who; f.sharers != nil {
			f.sharers.Writers++
		}
	}
	// Only the first step decides ownership, so that a later step that reads the files does not hide their family.
	if f.owner == nil {
		f.owner = who
	} else if f.owner != who && f.owner.step == who.step {
		f.ownerShares = true
	}
}

// findFamilies finds file-per-rank patterns: files whose paths differ only in numbers, and each of which was used by a
// single member in the first step that moved bytes in it.
func findFamilies(files []*fileBuilder) map[*Family][]*fileBuilder {
	type key struct {
		step     *stepBuilder
		skeleton string
	}
	groups := map[key][]*fileBuilder{}
	for _, file := range files {
		if file.owner == nil || file.ownerShares || file.owner.step.peers < 2 {
			continue
		}
		if texts, numbers := splitNumbers(file.Path); len(numbers) > 0 {
			k := key{file.owner.step, strings.Join(texts, "\x00")}
			groups[k] = append(groups[k], file)
		}
	}
	families := map[*Family][]*fileBuilder{}
	for k, group := range groups {
		if !slices.ContainsFunc(group, func(f *fileBuilder) bool { return f.owner != group[0].owner }) {
			continue
		}
		family := &Family{Pattern: patternOf(group), StepID: k.step.StepID, Files: len(group)}
		owners, hosts := map[*stepMember]bool{}, map[int]bool{}
		for _, file := range group {
			family.Merge(&file.Sums)
			owners[file.owner], hosts[file.owner.host] = true, true
		}
		family.Ranks, family.Hosts = len(owners), len(hosts)
		families[family] = group
	}
	return families
}

// splitNumbers returns the runs of digits in a path, and the texts around them. There is one more text than number.
func splitNumbers(path Name) (texts, numbers []string) {
	isDigit := func(r rune) bool { return '0' <= r && r <= '9' }
	for rest := string(path); ; {
		start := strings.IndexFunc(rest, isDigit)
		if start < 0 {
			return append(texts, rest), numbers
		}
		after := strings.TrimLeftFunc(rest[start:], isDigit)
		texts, numbers = append(texts, rest[:start]), append(numbers, rest[start:len(rest)-len(after)])
		rest = after
	}
}

func patternOf(group []*fileBuilder) Name {
	texts, common := splitNumbers(group[0].Path)
	for _, file := range group[1:] {
		_, numbers := splitNumbers(file.Path)
		for i := range min(len(numbers), len(common)) {
			if numbers[i] != common[i] {
				common[i] = "*"
			}
		}
	}
	for i, number := range common {
		texts[i] += number
	}
	return Name(strings.Join(texts, ""))
}
