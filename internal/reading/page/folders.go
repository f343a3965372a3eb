package page

import (
	"cmp"
	"path"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

// folderTable lists the folders by the time of their trees.
func folderTable(s *analysis.Summary) table {
	all := slices.SortedStableFunc(slices.Values(s.Folders), analysis.ByTime.CompareTrees)
	isRoutine := routineFolders(s)
	t := tabulate(listing{"folders", "Folders", s.FolderCount, 100}, all, func(r *row, f *analysis.Folder) {
		r.routine = isRoutine(f)
		r.path("Folder", f.Path)
		r.path("On the host", f.HostPath)
		r.view = "Totals"
		r.count("Files", int64(f.Tree.Files))
		r.elapsed("Elapsed", f.Tree.Elapsed, &f.Tree.Sums)
		r.sums(&f.Tree.Sums)
		r.view = "Own files"
		r.count("Files", int64(f.Files))
		r.time("Summed time", f.Time)
		r.add("Read", "bytes", f.BytesRead)
		r.add("Written", "bytes", f.BytesWritten)
		r.count("Calls", f.Calls)
		profile := cmp.Or(f.Profile, &analysis.Profile{})
		r.latency("Other calls' ", profile.Other)
		r.view = "Own reads"
		r.transfers(profile.Read)
		r.view = "Own writes"
		r.transfers(profile.Write)
	})
	t.Note += " Totals and times include the subfolders."
	return t
}

// routineFolders returns a test for folders that hold only start-up files, or whose row all but repeats a subfolder's.
func routineFolders(s *analysis.Summary) func(*analysis.Folder) bool {
	holdsData, subfolders := map[string]bool{}, map[string][]*analysis.Folder{}
	for _, f := range s.Files {
		for dir := path.Dir(string(f.Path)); !f.StartUp && !holdsData[dir]; dir = path.Dir(dir) {
			holdsData[dir] = true
		}
	}
	for _, f := range s.Folders {
		if parent := path.Dir(string(f.Path)); parent != string(f.Path) {
			subfolders[parent] = append(subfolders[parent], f)
		}
	}
	return func(f *analysis.Folder) bool {
		name := string(f.Path)
		if !holdsData[name] && (len(s.Files) == s.FileCount || analysis.IsStartUpPath(name)) {
			return true
		}
		const nearlyAll = 0.95
		return slices.ContainsFunc(subfolders[name], func(sub *analysis.Folder) bool {
			return float64(sub.Tree.Time) >= nearlyAll*float64(f.Tree.Time) && float64(sub.Tree.Bytes()) >= nearlyAll*float64(f.Tree.Bytes())
		})
	}
}
