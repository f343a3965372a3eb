package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// mostNamesakes is how many files of one name get a row each. More than that are one habit of the job, such as a lock
// file that it makes again and again, and what matters is their sum.
const mostNamesakes = 16

// fileTable holds the files of a trace by their last names.
type fileTable struct {
	latest    map[place]*fileBuilder
	namesakes map[place]map[identity]*fileBuilder // only for names that have had several files
	count     int
}

func newFileTable() fileTable {
	return fileTable{latest: map[place]*fileBuilder{}, namesakes: map[place]map[identity]*fileBuilder{}}
}

// find returns the row of a file. A File without an identity means the one of that name that was found last.
func (t *fileTable) find(f *tracelog.File, machine string) *fileBuilder {
	at, id := placeOf(f), identityAmongNamesakes(f, machine)
	file := t.latest[at]
	switch {
	case file == nil:
	case id == identity{} || id == file.identity:
		return file
	case file.identity == identity{}:
		file.identity = id
		return file
	case t.namesakes[at] == nil:
		t.namesakes[at] = map[identity]*fileBuilder{file.identity: file}
	}
	if file = t.namesakes[at][id]; file == nil {
		t.count++
		file = &fileBuilder{File: File{Path: Name(at.path), HostPath: Name(at.host)}, identity: id, number: t.count}
		if t.namesakes[at] != nil {
			t.namesakes[at][id] = file
		}
	}
	t.latest[at] = file
	return file
}

// rows empties the table into a list.
func (t *fileTable) rows() []*fileBuilder {
	rows := make([]*fileBuilder, 0, len(t.latest))
	for at, file := range t.latest {
		if t.namesakes[at] == nil {
			rows = append(rows, file)
			continue
		}
		files := slices.SortedFunc(maps.Values(t.namesakes[at]), func(a, b *fileBuilder) int { return cmp.Compare(a.number, b.number) })
		if len(files) > mostNamesakes {
			rows = append(rows, fold(files))
			continue
		}
		if slices.ContainsFunc(files, func(f *fileBuilder) bool { return f.identity.machine != file.identity.machine }) {
			for _, f := range files {
				f.Host = Name(f.identity.machine)
			}
		}
		rows = append(rows, files...)
	}
	*t = fileTable{}
	return rows
}

func fold(files []*fileBuilder) *fileBuilder {
	all, tasks := files[0], map[*Task]bool{files[0].lastTask: true}
	for _, f := range files[1:] {
		if all.Merge(&f.Sums); f.profiler != nil {
			all.addEvents(f.profiler)
		}
		all.FormerPaths, all.OtherPaths = append(all.FormerPaths, f.FormerPaths...), append(all.OtherPaths, f.OtherPaths...)
		if f.Shared != nil && (all.Shared == nil || f.Shared.Ranks > all.Shared.Ranks) {
			all.Shared = f.Shared
		}
		tasks[f.lastTask] = true
		all.Tasks, all.ownerShares = max(all.Tasks, f.Tasks, len(tasks)), all.ownerShares || f.ownerShares || f.owner != all.owner
	}
	all.Namesakes = len(files)
	return all
}
