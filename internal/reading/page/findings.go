package page

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

type finding struct {
	Title, Where, Message, Advice, Stake, Share, CallSite string
	Minor                                                 bool
}

func newFinding(f analysis.Finding, s *analysis.Summary) finding {
	shown := finding{
		Title: findingTitle(f.ID), Where: strings.TrimSpace(name(f.Path, 500) + "  " + text(f.Rank, 100)),
		Message: text(f.Message, 800), Advice: text(f.Advice, 800), Stake: duration(f.Stake), CallSite: text(f.CallSite, 300), Minor: f.Minor,
	}
	if s.Wall > 0 {
		shown.Share = percent(float64(f.Stake) / float64(s.Wall))
	}
	return shown
}

// titles are for the findings whose id does not read as English.
var titles = map[string]string{
	"one-rank-io":      "One rank does the I/O",
	"one-stripe":       "A shared file has one stripe",
	"straggler":        "A straggler",
	"fsync-per-write":  "A sync after each write",
	"open-close-churn": "Files reopened many times",
}

var spellings = map[string]string{
	"io": "I/O", "mpi": "MPI", "mpiio": "MPI-IO", "hdf5": "HDF5", "nfs": "NFS", "python": "Python", "fortran": "Fortran",
}

func findingTitle(id string) string {
	if title, listed := titles[id]; listed {
		return title
	}
	words := strings.Split(text(id, 60), "-")
	for i, word := range words {
		if spelling, special := spellings[word]; special {
			words[i] = spelling
		}
	}
	return capitalized(strings.Join(words, " "))
}

func capitalized(s string) string {
	if s == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[size:]
}

// unchecked is the findings that could not be looked for, for one reason.
type unchecked struct{ Titles, Reason string }

func groupByReason(all []analysis.NotChecked) (groups []unchecked) {
	for _, one := range all {
		if i := slices.IndexFunc(groups, func(g unchecked) bool { return g.Reason == one.Reason }); i >= 0 {
			groups[i].Titles += " · " + findingTitle(one.ID)
		} else {
			groups = append(groups, unchecked{findingTitle(one.ID), one.Reason})
		}
	}
	return analysis.Map(groups, func(g unchecked) unchecked { return unchecked{g.Titles, capitalized(text(g.Reason, 400))} })
}
