package options

import (
	"path"
	"strings"
)

const wildcards = "*?["

// IsGlob reports whether a pattern has wildcards.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, wildcards) }

// MatchPath reports whether a pattern matches a path or a folder above it. The wildcards *, ? and [a-z] match within
// one component, and a component ** matches any number of them. A pattern that does not start with "/" matches at any
// depth. Every component also matches itself, so no pattern is invalid.
func MatchPath(pattern, path string) bool {
	_, matches := MatchedPart(pattern, path)
	return matches
}

// MatchedPart is MatchPath, and also returns the shortest start of the path that the pattern matches.
func MatchedPart(pattern, path string) (part string, matches bool) {
	anchored := strings.HasPrefix(pattern, "/")
	if pattern == "" || path == "" || anchored && path[0] != '/' {
		return "", false
	}
	if anchored && !IsGlob(pattern) {
		return strings.TrimSuffix(pattern, "/"), Within(path, pattern)
	}
	// On a mismatch, the latest ** takes one more component. Earlier ones need not be tried again.
	retryPattern, retryPath, canRetry := pattern, path, !anchored
	for rest := path; ; {
		var want, name string
		if want, pattern = cutComponent(pattern); want == "" {
			return path[:len(path)-len(rest)], true
		}
		if want == "**" {
			retryPattern, retryPath, canRetry = pattern, rest, true
			continue
		}
		if name, rest = cutComponent(rest); name != "" && matchComponent(want, name) {
			continue
		}
		if !canRetry || name == "" {
			return "", false
		}
		_, retryPath = cutComponent(retryPath)
		pattern, rest = retryPattern, retryPath
	}
}

// cutComponent returns the first component of a path, or "" if it has none, and what follows it.
func cutComponent(path string) (first, rest string) {
	path = strings.TrimLeft(path, "/")
	if end := strings.IndexByte(path, '/'); end >= 0 {
		return path[:end], path[end:]
	}
	return path, ""
}

func matchComponent(pattern, name string) bool {
	if pattern == name || !IsGlob(pattern) {
		return pattern == name
	}
	matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name) // a malformed one matches only itself
	return matches
}

// AnchorPattern makes a path or pattern absolute, starting from folder. It leaves alone the patterns that are meant to
// match at any depth: those with a wildcard and no "/", such as *.pyc, and those that start with "*".
func AnchorPattern(folder, pattern string) string {
	if path.IsAbs(pattern) || strings.HasPrefix(pattern, "*") || IsGlob(pattern) && !strings.Contains(strings.TrimRight(pattern, "/"), "/") {
		return path.Clean(pattern)
	}
	return path.Join(folder, pattern)
}

// SplitGlob divides a pattern before its first component with a wildcard. Without one, rest is empty.
func SplitGlob(pattern string) (folder, rest string) {
	wildcard := strings.IndexAny(pattern, wildcards)
	if wildcard < 0 {
		return pattern, ""
	}
	start := strings.LastIndexByte(pattern[:wildcard], '/') + 1
	return pattern[:start], pattern[start:]
}
