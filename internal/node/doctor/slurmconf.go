//go:build linux

package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// maxIncludeDepth stops the recursion when a file includes itself.
const maxIncludeDepth = 16

var settingPattern = regexp.MustCompile(`(\w+)\s*=\s*(?:"([^"]*)"|(\S*))`)

// readLines returns a file's lines without their comments.
func readLines(path string, depth int) ([]string, error) {
	if depth > maxIncludeDepth {
		return nil, fmt.Errorf("%s includes itself", path)
	}
	text, err := os.ReadFile(path)
	lines := strings.Split(string(text), "\n")
	for i := range lines {
		lines[i], _, _ = strings.Cut(lines[i], "#")
	}
	return lines, err
}

// beside resolves a path relative to the folder of the configuration file that names it.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

func readSlurmConf(path string, settings map[string]string, depth int) error {
	lines, err := readLines(path, depth)
	if err != nil {
		return err
	}
	for _, line := range lines {
		if words := strings.Fields(line); len(words) == 2 && strings.EqualFold(words[0], "include") {
			included := strings.ReplaceAll(words[1], "%c", strings.ToLower(settings["clustername"]))
			if err := readSlurmConf(beside(path, included), settings, depth+1); err != nil {
				return err
			}
			continue
		}
		for _, match := range settingPattern.FindAllStringSubmatch(line, -1) {
			settings[strings.ToLower(match[1])] = match[2] + match[3]
		}
	}
	return nil
}

// stackLine is a line of plugstack.conf that loads iotrace.
type stackLine struct {
	where      string // FILE:LINE
	kind, file string
	args       []string
}

func readPlugstack(path string, depth int) ([]stackLine, error) {
	lines, err := readLines(path, depth)
	if err != nil {
		return nil, err
	}
	var found []stackLine
	for i, line := range lines {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "include":
			files, _ := filepath.Glob(beside(path, words[1]))
			for _, file := range files {
				more, err := readPlugstack(file, depth+1)
				if err != nil {
					return nil, err
				}
				found = append(found, more...)
			}
		case strings.Contains(filepath.Base(words[1]), "iotrace"):
			found = append(found, stackLine{fmt.Sprintf("%s:%d", path, i+1), words[0], words[1], words[2:]})
		}
	}
	return found, nil
}
