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

// place identifies a file or folder: by its path, and by its path outside the task's container if that differs.
type place struct{ path, host string }

// folder returns the place of the file's folder. If the file has another base name on the host, it was bind-mounted on
// its own, and the folder has no host path.
func (p place) folder() place {
	folder := place{path: filesystem.Folder(p.path)}
	if p.host != "" && path.Base(p.host) == path.Base(p.path) {
		folder.host = filesystem.Folder(p.host)
	}
	return folder
}

func (f *File) place() place { return place{string(f.Path), string(f.HostPath)} }

type fileBuilder struct {
	File
	profiler    *profiler // nil without events
	layout      *tracelog.Layout
	mountKnown  bool        // the kernel reported the mount; otherwise it was looked up from the path
	ownerShares bool        // another member of the owner's step moved bytes too
	owner       *stepMember // the first to move bytes
	lastTask    *Task
	lastMember  *stepMember
	lastWriter  *stepMember
	sharers     *sharers // nil while lastMember is alone in its step
}

func (t *summarizer) addFiles(log *logState, task *Task, totals []tracelog.Total, members map[int32]*stepMember) {
	lastNames, mounts := renamedWhileOpen(totals), filesystem.NewMounts(log.header.Mounts)
	// A file counts its ranks by comparing each with the previous one, so the rows of a rank must be consecutive.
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
			if file.profiler == nil {
				file.profiler = &u.profiler
			} else {
				file.profiler.merge(&u.profiler)
			}
		}
		if who := members[total.Rank]; who != nil && total.Bytes > 0 && directionOf(total.Op) != noDirection {
			file.movedBy(who, total.Op == tracelog.OpWrite)
		}
	}
}

func (t *summarizer) file(f *tracelog.File, user *Task, mounts filesystem.Mounts) *fileBuilder {
	file := entry(t.files, place{f.Path, f.HostPath})
	switch {
	case f.Mount != "" && !file.mountKnown:
		file.Mount, file.FSType, file.mountKnown = Name(f.Mount), Name(fullType(f, mounts)), true
	case file.Mount == "" && file.lastTask != user:
		mount := mounts.Holding(filesystem.HostPath(f))
		file.Mount, file.FSType = Name(mount.Point), Name(mount.FSType)
	}
	// Each node reads the layout at its own time, and a progressive one grows.
	if f.Layout != nil && (file.layout == nil || f.Layout.Reach() >= file.layout.Reach()) {
		file.layout = f.Layout
	}
	file.PathCut = file.PathCut || f.Flags&tracelog.PathCut != 0
	file.OutsideRoot = file.OutsideRoot || f.Flags&tracelog.OutsideRoot != 0
	if file.lastTask != user {
		file.Path, file.HostPath, file.lastTask = cmp.Or(file.Path, Name(f.Path)), Name(f.HostPath), user
		file.Tasks++
	}
	return file
}

// fullType returns the file system type with its subtype, such as fuse.sshfs. Older logs have the subtype only in the
// header's list of mounts.
func fullType(f *tracelog.File, mounts filesystem.Mounts) string {
	if mount, found := mounts[f.Mount]; found && filesystem.Base(mount.FSType) == f.FSType {
		return mount.FSType
	}
	return f.FSType
}

func (t *summarizer) listFiles(s *Summary) {
	order := t.query.Order
	byPath := func(a, b *Sums, x, y Name) int {
		if c := order.compare(a, b); c != 0 {
			return c
		}
		return cmp.Compare(x, y)
	}
	files := slices.SortedFunc(maps.Values(t.files), func(a, b *fileBuilder) int {
		return cmp.Or(byPath(&a.Sums, &b.Sums, a.Path, b.Path), strings.Compare(string(a.HostPath), string(b.HostPath)))
	})
	s.Files, s.SharedFiles = make([]*File, len(files)), []*File{}
	folders := map[place]*Folder{}
	for i, file := range files {
		// If more was written than the layout had room for, the file may have gained wider components since.
		if file.layout != nil && file.BytesWritten <= file.layout.Reach() {
			widest := file.layout.Widest()
			file.Layout = &Layout{StripeSize: widest.StripeSize, StripeCount: len(widest.Targets)}
		}
		file.StartUp = file.isStartUp(s.Wall)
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
	s.Folders = OrEmpty(slices.SortedFunc(maps.Values(folders), func(a, b *Folder) int {
		return cmp.Or(byPath(&a.Sums, &b.Sums, a.Path, b.Path), strings.Compare(string(a.HostPath), string(b.HostPath)))
	}))
	t.families = findFamilies(files)
	s.Families = OrEmpty(slices.SortedFunc(maps.Keys(t.families), func(a, b *Family) int {
		return cmp.Or(byPath(&a.Sums, &b.Sums, a.Pattern, b.Pattern), a.Compare(b.StepID))
	}))
	s.Mounts = sumMounts(files, order)
	s.FileCount, s.FolderCount, s.SharedCount, s.FamilyCount = len(s.Files), len(s.Folders), len(s.SharedFiles), len(s.Families)
}

func sumMounts(files []*fileBuilder, order Order) []*Mount {
	type mountBuilder struct {
		Mount
		profiler profiler
	}
	builders := map[[2]Name]*mountBuilder{}
	for _, file := range files {
		if file.Mount != "" {
			mount := entry(builders, [2]Name{file.Mount, file.FSType})
			mount.Files++
			mount.merge(&file.Sums)
			mount.profiler.merge(file.profiler)
		}
	}
	mounts := []*Mount{}
	for key, mount := range builders {
		mount.Point, mount.FSType, mount.Profile = key[0], key[1], mount.profiler.profile(&mount.Sums)
		mounts = append(mounts, &mount.Mount)
	}
	slices.SortFunc(mounts, func(a, b *Mount) int {
		return cmp.Or(order.compare(&a.Sums, &b.Sums), cmp.Compare(a.Point, b.Point), cmp.Compare(a.FSType, b.FSType))
	})
	return mounts
}

// describeFiles adds profiles and base64 paths to the rows that the summary lists.
func (t *summarizer) describeFiles(s *Summary) {
	for _, file := range slices.Concat(s.Files, s.SharedFiles) {
		if file.Profile == nil {
			file.Profile = t.files[file.place()].profiler.profile(&file.Sums)
			file.finishNames()
		}
	}
	folders := map[place]*profiler{}
	for _, folder := range s.Folders {
		folders[place{string(folder.Path), string(folder.HostPath)}] = new(profiler)
	}
	for at, file := range t.files {
		if folder := folders[at.folder()]; folder != nil {
			folder.merge(file.profiler)
		}
	}
	for _, folder := range s.Folders {
		if folder.Profile = folders[place{string(folder.Path), string(folder.HostPath)}].profile(&folder.Sums); isInvalid(folder.Path) {
			folder.PathBase64 = []byte(folder.Path)
		}
	}
	for _, family := range s.Families {
		var all profiler
		for _, file := range t.families[family] {
			all.merge(file.profiler)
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
		f.FormerPathsBase64 = Map(f.FormerPaths, func(name Name) []byte { return []byte(name) })
	}
}
