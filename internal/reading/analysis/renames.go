package analysis

import "github.com/hpc-iotrace/iotrace/tracelog"

func isNamed(f *tracelog.File) bool {
	return f != nil && f.Path != "" && f.Flags&tracelog.PathLost == 0
}

// renamedWhileOpen returns the last name of each file that one task opened under one name and went on using under
// another. The new name appears in the totals with the file's id, but with no successful open.
func renamedWhileOpen(totals []tracelog.Total) map[tracelog.FileID]*tracelog.File {
	type name struct {
		id   tracelog.FileID
		path string
	}
	openedFiles, seenNames := map[tracelog.FileID]bool{}, map[name]bool{}
	for _, t := range totals {
		if t.Op == tracelog.OpOpen && t.Calls > t.Errors && isNamed(t.File) && t.File.ID != (tracelog.FileID{}) {
			openedFiles[t.File.ID] = true
			seenNames[name{t.File.ID, t.File.Path}] = true
		}
	}
	lastNames := map[tracelog.FileID]*tracelog.File{}
	for _, t := range totals {
		if t.Op.Kind().IsIO() && isNamed(t.File) && openedFiles[t.File.ID] && !seenNames[name{t.File.ID, t.File.Path}] {
			seenNames[name{t.File.ID, t.File.Path}] = true
			lastNames[t.File.ID] = t.File
		}
	}
	return lastNames
}
