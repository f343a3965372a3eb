package analysis

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func (f *File) place() place { return place{string(f.Path), string(f.HostPath)} }

type fileBuilder struct {
	File
	identity    identity
	number      int       // in order of appearance
	profiler    *profiler // nil without events
	layout      *tracelog.Layout
	isProgram   bool
	mountKnown  bool        // the kernel reported the mount; otherwise it was looked up from the path
	ownerShares bool        // another member of the owner's step moved bytes too
	owner       *stepMember // the first to move bytes
	lastTask    *Task
	lastMember  *stepMember
	lastWriter  *stepMember
	sharers     *sharers // nil while lastMember is alone in its step
}

func (t *summarizer) addFiles(log *logState, task *Task, totals []tracelog.Total, members map[int32]*stepMember, origins map[*tracelog.File]origin) {
	mounts := filesystem.NewMounts(log.header.Mounts)
	// A file counts its ranks by comparing each with the previous one, so the rows of a rank must be consecutive.
	order := make([]int32, len(totals))
	for i := range order {
		order[i] = int32(i)
	}
	if members[tracelog.None] == nil {
		slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(totals[a].Rank, totals[b].Rank), cmp.Compare(a, b)) })
	}
	// Calls that only named a path go to the last file that had the name, so they come second.
	for _, withID := range []bool{true, false} {
		for _, i := range order {
			total := &totals[i]
			if total.Op == tracelog.OpExec && !withID && isNamed(total.File) && t.files.latest[placeOf(total.File)] != nil {
				t.files.latest[placeOf(total.File)].isProgram = true
			}
			if !total.Op.Kind().IsIO() || withID != (total.File != nil && hasID(total.File)) {
				continue
			}
			if !isNamed(total.File) {
				t.Unnamed.add(total)
				continue
			}
			file := t.file(total.File, log.machine, task, mounts)
			file.add(total)
			file.addOrigin(origins[total.File])
			if u := log.uses[total.File]; u != nil {
				delete(log.uses, total.File)
				file.addEvents(&u.profiler)
			}
			if who := members[total.Rank]; who != nil && total.Bytes > 0 && directionOf(total.Op) != noDirection {
				file.movedBy(who, total.Op == tracelog.OpWrite)
			}
		}
	}
	// In a text log, only the totals have ids, so the events' files are others than theirs.
	for f, u := range log.uses {
		if isNamed(f) && t.files.latest[placeOf(f)] != nil {
			t.files.latest[placeOf(f)].addEvents(&u.profiler)
		}
	}
}

func (f *fileBuilder) addEvents(p *profiler) {
	if f.profiler == nil {
		f.profiler = p
	} else {
		f.profiler.merge(p)
	}
}

func (f *File) addOrigin(o origin) {
	list := &f.OtherPaths
	if o.renamed {
		list = &f.FormerPaths
	}
	if n := len(*list); o.path != "" && o.path != f.Path && (n == 0 || (*list)[n-1] != o.path) {
		*list = append(*list, o.path)
	}
}

func (t *summarizer) file(f *tracelog.File, machine string, user *Task, mounts filesystem.Mounts) *fileBuilder {
	file := t.files.find(f, machine)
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
		file.lastTask = user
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
	order, files := t.query.Order, t.files.rows()
	for _, file := range files {
		// If more was written than the layout had room for, the file may have gained wider components since.
		if file.layout != nil && file.BytesWritten <= file.layout.Reach() {
			widest := file.layout.Widest()
			file.Layout = &Layout{StripeSize: widest.StripeSize, StripeCount: len(widest.Targets)}
		}
		file.Elapsed = file.profiler.elapsed(&file.Sums, &t.clock)
	}
	slices.SortFunc(files, func(a, b *fileBuilder) int {
		return cmp.Or(order.compareRows(row{&a.Sums, a.Elapsed, a.Path, a.HostPath}, row{&b.Sums, b.Elapsed, b.Path, b.HostPath}), cmp.Compare(a.number, b.number))
	})
	t.markStartUp(s, files)
	t.listed, s.Files, s.SharedFiles = files, make([]*File, len(files)), []*File{}
	for i, file := range files {
		if s.Files[i] = &file.File; file.Shared != nil {
			s.SharedFiles = append(s.SharedFiles, &file.File)
		}
	}
	s.Folders, t.families = t.listFolders(files), findFamilies(files)
	s.Families = OrEmpty(slices.SortedFunc(maps.Keys(t.families), func(a, b *Family) int {
		return cmp.Or(order.compareRows(row{Sums: &a.Sums, name: a.Pattern}, row{Sums: &b.Sums, name: b.Pattern}), a.Compare(b.StepID))
	}))
	s.Mounts = sumMounts(files, order, &t.clock)
	s.FileCount, s.FolderCount, s.SharedCount, s.FamilyCount = len(s.Files), len(s.Folders), len(s.SharedFiles), len(s.Families)
}

func sumMounts(files []*fileBuilder, order Order, job *clock) []*Mount {
	type mountBuilder struct {
		Mount
		profiler profiler
	}
	builders := map[[2]Name]*mountBuilder{}
	for _, file := range files {
		if file.Mount != "" {
			mount := entry(builders, [2]Name{file.Mount, file.FSType})
			mount.Files++
			mount.HasData = mount.HasData || !file.StartUp
			mount.Merge(&file.Sums)
			mount.profiler.merge(file.profiler)
		}
	}
	mounts := []*Mount{}
	for key, mount := range builders {
		mount.Point, mount.FSType, mount.Profile = key[0], key[1], mount.profiler.profile(&mount.Sums, job)
		mount.Elapsed = mount.profiler.elapsed(&mount.Sums, job)
		mounts = append(mounts, &mount.Mount)
	}
	slices.SortFunc(mounts, func(a, b *Mount) int {
		return order.compareRows(row{&a.Sums, a.Elapsed, a.Point, a.FSType}, row{&b.Sums, b.Elapsed, b.Point, b.FSType})
	})
	return mounts
}

// describeFiles adds profiles and base64 paths to the rows that the summary lists.
func (t *summarizer) describeFiles(s *Summary) {
	shown := map[*File]bool{}
	for _, file := range slices.Concat(s.Files, s.SharedFiles, s.DataFiles) {
		shown[file] = true
	}
	folders := map[place]*profiler{}
	for _, folder := range s.Folders {
		folders[place{string(folder.Path), string(folder.HostPath)}] = new(profiler)
	}
	for _, file := range t.listed {
		if shown[&file.File] {
			file.Profile = file.profiler.profile(&file.Sums, &t.clock)
			file.finishNames()
		}
		if folder := folders[file.place().folder()]; folder != nil {
			folder.merge(file.profiler)
		}
	}
	for _, folder := range s.Folders {
		if folder.Profile = folders[place{string(folder.Path), string(folder.HostPath)}].profile(&folder.Sums, &t.clock); isInvalid(folder.Path) {
			folder.PathBase64 = []byte(folder.Path)
		}
	}
	for _, family := range s.Families {
		var all profiler
		for _, file := range t.families[family] {
			all.merge(file.profiler)
		}
		family.Elapsed = all.elapsed(&family.Sums, &t.clock)
		family.Profile = all.profile(&family.Sums, &t.clock)
	}
}

func isInvalid(n Name) bool { return !utf8.ValidString(string(n)) }

func (f *File) finishNames() {
	slices.Sort(f.FormerPaths)
	slices.Sort(f.OtherPaths)
	f.FormerPaths, f.OtherPaths = slices.Compact(f.FormerPaths), slices.Compact(f.OtherPaths)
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
