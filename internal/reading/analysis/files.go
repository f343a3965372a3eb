package analysis

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// place is a path, and what it is called outside the task's container if that differs.
type place struct{ path, host string }

// folder has no path on the host where the file alone was bound there under another name.
func (p place) folder() place {
	folder := place{path: filesystem.Folder(p.path)}
	if p.host != "" && path.Base(p.host) == path.Base(p.path) {
		folder.host = filesystem.Folder(p.host)
	}
	return folder
}

func (f *File) place() place { return place{string(f.Path), string(f.HostPath)} }

type fileTally struct {
	File
	shape       *shape // nil without events
	mountKnown  bool   // from the kernel, not from the path
	ownerShares bool   // with others of its step
	owner       *mover // the first to move bytes
	lastTask    *Task
	lastMover   *mover
	lastWriter  *mover
	sharers     *sharers // nil while lastMover is alone in its step
}

func (t *tally) addFiles(log *logState, task *Task, totals []tracelog.Total, members map[int32]*mover) {
	lastNames, mounts := renamedWhileOpen(totals), filesystem.NewMounts(log.header.Mounts)
	// A file tells its ranks apart by the last one, so each rank's rows must come together.
	order := make([]int32, len(totals))
	for i := range order {
		order[i] = int32(i)
	}
	if members[tracelog.None] == nil {
		slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(totals[a].Rank, totals[b].Rank), cmp.Compare(a, b)) })
	}
	for _, i := range order {
		total := &totals[i]
		if !total.Op.Kind().IsIO() {
			continue
		}
		if !isNamed(total.File) {
			t.Unnamed.add(total)
			continue
		}
		file := t.file(cmp.Or(lastNames[total.File.ID], total.File), task, mounts)
		file.add(total)
		if name := Name(total.File.Path); name != file.Path {
			file.FormerPaths = append(file.FormerPaths, name)
		}
		if u := log.uses[total.File]; u != nil {
			delete(log.uses, total.File)
			if file.shape == nil {
				file.shape = &u.shape
			} else {
				file.shape.merge(&u.shape)
			}
		}
		if who := members[total.Rank]; who != nil && total.Bytes > 0 && directionOf(total.Op) != noDirection {
			file.movedBy(who, total.Op == tracelog.OpWrite)
		}
	}
}

func (t *tally) file(f *tracelog.File, user *Task, mounts filesystem.Mounts) *fileTally {
	file := entry(t.files, place{f.Path, f.HostPath})
	switch {
	case f.Mount != "" && !file.mountKnown:
		file.Mount, file.FSType, file.mountKnown = Name(f.Mount), Name(fullType(f, mounts)), true
	case file.Mount == "" && file.lastTask != user:
		mount := mounts.Holding(filesystem.HostPath(f))
		file.Mount, file.FSType = Name(mount.Point), Name(mount.FSType)
	}
	if f.Layout != nil {
		widest := f.Layout.Widest()
		file.Layout = &Layout{StripeSize: widest.StripeSize, StripeCount: len(widest.Targets)}
	}
	file.PathCut = file.PathCut || f.Flags&tracelog.PathCut != 0
	file.OutsideRoot = file.OutsideRoot || f.Flags&tracelog.OutsideRoot != 0
	if file.lastTask != user {
		file.Path, file.HostPath, file.lastTask = cmp.Or(file.Path, Name(f.Path)), Name(f.HostPath), user
		file.Tasks++
	}
	return file
}

// fullType adds the subtype, which older logs have only in their list of mounts.
func fullType(f *tracelog.File, mounts filesystem.Mounts) string {
	if mount, found := mounts[f.Mount]; found && filesystem.Base(mount.FSType) == f.FSType {
		return mount.FSType
	}
	return f.FSType
}

func (t *tally) listFiles(s *Summary) {
	order := t.query.Order
	byPath := func(a, b *Sums, x, y Name) int {
		if c := order.compare(a, b); c != 0 {
			return c
		}
		return cmp.Compare(x, y)
	}
	files := slices.SortedFunc(maps.Values(t.files), func(a, b *fileTally) int {
		return cmp.Or(byPath(&a.Sums, &b.Sums, a.Path, b.Path), strings.Compare(string(a.HostPath), string(b.HostPath)))
	})
	s.Files, s.SharedFiles = make([]*File, len(files)), []*File{}
	folders := map[place]*Folder{}
	for i, file := range files {
		if s.Files[i] = &file.File; file.Shared != nil {
			s.SharedFiles = append(s.SharedFiles, &file.File)
		}
		if at := file.place().folder(); at.path != "" {
			folder := entry(folders, at)
			folder.Path, folder.HostPath = Name(at.path), Name(at.host)
			folder.Files++
			folder.merge(&file.Sums)
		}
	}
	s.Folders = orEmpty(slices.SortedFunc(maps.Values(folders), func(a, b *Folder) int {
		return cmp.Or(byPath(&a.Sums, &b.Sums, a.Path, b.Path), strings.Compare(string(a.HostPath), string(b.HostPath)))
	}))
	t.families = findFamilies(files)
	s.Families = orEmpty(slices.SortedFunc(maps.Keys(t.families), func(a, b *Family) int {
		return cmp.Or(byPath(&a.Sums, &b.Sums, a.Pattern, b.Pattern), a.Compare(b.StepID))
	}))
	s.Mounts = sumMounts(files, order)
	s.FileCount, s.FolderCount, s.SharedCount, s.FamilyCount = len(s.Files), len(s.Folders), len(s.SharedFiles), len(s.Families)
}

func sumMounts(files []*fileTally, order Order) []*Mount {
	type mountTally struct {
		Mount
		shape shape
	}
	tallies := map[[2]Name]*mountTally{}
	for _, file := range files {
		if file.Mount != "" {
			mount := entry(tallies, [2]Name{file.Mount, file.FSType})
			mount.Files++
			mount.merge(&file.Sums)
			mount.shape.merge(file.shape)
		}
	}
	mounts := []*Mount{}
	for key, mount := range tallies {
		mount.Point, mount.FSType, mount.Profile = key[0], key[1], mount.shape.profile(&mount.Sums)
		mounts = append(mounts, &mount.Mount)
	}
	slices.SortFunc(mounts, func(a, b *Mount) int {
		return cmp.Or(order.compare(&a.Sums, &b.Sums), cmp.Compare(a.Point, b.Point), cmp.Compare(a.FSType, b.FSType))
	})
	return mounts
}

// describeFiles finishes the rows that are listed.
func (t *tally) describeFiles(s *Summary) {
	for _, file := range slices.Concat(s.Files, s.SharedFiles) {
		if file.Profile == nil {
			file.Profile = t.files[file.place()].shape.profile(&file.Sums)
			file.finishNames()
		}
	}
	folders := map[place]*shape{}
	for _, folder := range s.Folders {
		folders[place{string(folder.Path), string(folder.HostPath)}] = new(shape)
	}
	for at, file := range t.files {
		if folder := folders[at.folder()]; folder != nil {
			folder.merge(file.shape)
		}
	}
	for _, folder := range s.Folders {
		if folder.Profile = folders[place{string(folder.Path), string(folder.HostPath)}].profile(&folder.Sums); isInvalid(folder.Path) {
			folder.PathBase64 = []byte(folder.Path)
		}
	}
	for _, family := range s.Families {
		var all shape
		for _, file := range t.families[family] {
			all.merge(file.shape)
		}
		family.Profile = all.profile(&family.Sums)
	}
}

func isInvalid(n Name) bool { return !utf8.ValidString(string(n)) }

func (f *File) finishNames() {
	slices.Sort(f.FormerPaths)
	f.FormerPaths = slices.Compact(f.FormerPaths)
	if isInvalid(f.Path) {
		f.PathBase64 = []byte(f.Path)
	}
	if isInvalid(f.HostPath) {
		f.HostPathBase64 = []byte(f.HostPath)
	}
	if slices.ContainsFunc(f.FormerPaths, isInvalid) {
		f.FormerPathsBase64 = each(f.FormerPaths, func(name Name) []byte { return []byte(name) })
	}
}
