package analysis

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// AddFolder adds a path or a glob pattern to the filter. It also matches with this machine's symbolic links resolved.
func (f *Filter) AddFolder(pattern string) {
	here, _ := os.Getwd()
	pattern = options.AnchorPattern(here, pattern)
	f.Folders = append(f.Folders, pattern)
	if folder, rest := options.SplitGlob(pattern); filepath.IsAbs(folder) {
		if f.resolved == nil {
			f.resolved = map[string]string{}
		}
		f.resolved[pattern] = filepath.Join(resolveExisting(folder), rest)
	}
}

// resolveExisting resolves the symbolic links in as much of a path as exists, since the job may have removed the rest.
func resolveExisting(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if folder := filepath.Dir(path); folder != path {
		return filepath.Join(resolveExisting(folder), filepath.Base(path))
	}
	return path
}

func matchesFile(pattern string, file *tracelog.File) bool {
	return file != nil && (options.MatchPath(pattern, file.Path) || options.MatchPath(pattern, file.HostPath))
}

func (f *Filter) picksFile(file *tracelog.File) bool {
	return f.Folders == nil || slices.ContainsFunc(f.Folders, func(pattern string) bool {
		return matchesFile(pattern, file) || matchesFile(f.resolved[pattern], file)
	})
}

// pathMatcher applies a filter's paths, and notes which of them ever match. It is safe for concurrent use.
type pathMatcher struct {
	patterns []*pathPattern
}

type pathPattern struct {
	given, resolved string // resolved is empty if it is no different
	matched         atomic.Bool
}

func newPathMatcher(f *Filter) *pathMatcher {
	return &pathMatcher{Map(f.Folders, func(given string) *pathPattern {
		if f.resolved[given] == given {
			return &pathPattern{given: given}
		}
		return &pathPattern{given: given, resolved: f.resolved[given]}
	})}
}

// picks reports whether a file matches under its name in the log, or under its last.
func (m *pathMatcher) picks(logged, last *tracelog.File) bool {
	picked := len(m.patterns) == 0
	for _, p := range m.patterns {
		matches := func(f *tracelog.File) bool { return matchesFile(p.given, f) || matchesFile(p.resolved, f) }
		if known := p.matched.Load(); (!picked || !known) && (matches(logged) || last != logged && matches(last)) {
			if picked = true; !known {
				p.matched.Store(true)
			}
		}
	}
	return picked
}

func (m *pathMatcher) unmatched() (patterns []string) {
	for _, p := range m.patterns {
		if !p.matched.Load() {
			patterns = append(patterns, p.given)
		}
	}
	return patterns
}
