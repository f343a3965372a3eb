package options

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	defaultDir  = "iotrace-%j"
	defaultName = "iotrace-%t@%N"
	logSuffix   = ".iot"

	letters       = "jAastNux%"
	paddedLetters = "jAast" // a width applies only to these
	maxWidth      = 10      // as in sbatch
	// maxSubstitution keeps a long job name from making a file name that no file system takes.
	maxSubstitution = 100
	maxFileName     = 255
	// noArrayTask is what sbatch puts for %a outside a job array.
	noArrayTask = "4294967294"
)

// Identity holds the values of a pattern's % letters. ArrayJob and ArrayTask are empty outside a job array.
type Identity struct {
	Job, ArrayJob, ArrayTask, Step, Host, User, JobName string
	Task                                                int
}

// LogPath returns the folder of a task's log, which may be relative to the job's working directory, and the log's path
// in that folder. No value in id can add a "/" or ".." to either.
func (o Options) LogPath(id Identity) (dir, file string) {
	parts := strings.Split(cmp.Or(o.Dir, defaultDir), "/")
	for i, part := range parts {
		parts[i] = id.expand(part)
	}
	return strings.Join(parts, "/"), id.expand("%s") + "/" + id.expand(cmp.Or(o.Name, defaultName)) + logSuffix
}

// DirUnder returns o's Dir, or the default, as an absolute pattern: a relative one is taken to start from base.
func (o Options) DirUnder(base string) string {
	if strings.HasPrefix(o.Dir, "/") {
		return o.Dir
	}
	return strings.TrimSuffix(LiteralPattern(base), "/") + "/" + strings.TrimPrefix(cmp.Or(o.Dir, defaultDir), "./")
}

// LiteralPattern returns the value for Options.Dir that stands for exactly the folder s.
func LiteralPattern(s string) string {
	if strings.HasPrefix(s, "~") {
		s = "./" + s
	}
	return strings.ReplaceAll(s, "%", "%%")
}

// expand fills in one element of a path.
func (id Identity) expand(pattern string) string {
	if !strings.Contains(pattern, "%") {
		return pattern
	}
	var b strings.Builder
	for pattern != "" {
		before, after, found := strings.Cut(pattern, "%")
		b.WriteString(before)
		if !found {
			break
		}
		letter, width, rest, err := cutLetter(after)
		if err != nil { // only in Options that did not come from Parse
			letter, width, rest = '%', 0, after
		}
		b.WriteString(id.substitute(letter, width))
		pattern = rest
	}
	switch name := b.String(); name {
	case "", ".":
		return "_"
	case "..":
		return "__"
	default:
		return name
	}
}

func (id Identity) substitute(letter byte, width int) string {
	value := map[byte]string{
		'j': id.Job, 'A': cmp.Or(id.ArrayJob, id.Job), 'a': cmp.Or(id.ArrayTask, noArrayTask), 's': id.Step,
		't': strconv.Itoa(id.Task), 'N': id.Host, 'u': id.User, 'x': id.JobName, '%': "%",
	}[letter]
	padded := strings.IndexByte(paddedLetters, letter) >= 0
	if _, err := strconv.ParseUint(value, 10, 64); err == nil && padded && len(value) < width {
		return strings.Repeat("0", width-len(value)) + value
	}
	return sanitize(value)
}

// sanitize makes text that a user chose safe to use within one file name.
func sanitize(value string) string {
	var b strings.Builder
	for _, r := range value {
		if b.Len() >= maxSubstitution {
			break
		}
		if r == '/' || r == unicode.ReplacementChar || unicode.IsControl(r) {
			r = '_'
		}
		b.WriteRune(r)
	}
	return b.String()
}

// cutLetter reads what follows a "%".
func cutLetter(text string) (letter byte, width int, rest string, err error) {
	rest = strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(rest)]
	if rest == "" || strings.IndexByte(letters, rest[0]) < 0 {
		return 0, 0, "", fmt.Errorf("%q is not one of %%j %%A %%a %%s %%t %%N %%u %%x %%%%",
			excerpt("%"+text[:min(len(text), len(digits)+1)]))
	}
	if digits != "" {
		if width, err = strconv.Atoi(digits); err != nil || width > maxWidth {
			return 0, 0, "", fmt.Errorf("the width in %q is more than %d", excerpt("%"+digits+rest[:1]), maxWidth)
		}
	}
	return rest[0], width, rest[1:], nil
}

func checkDir(pattern string) error {
	if strings.HasPrefix(pattern, "~") {
		return errors.New(`no shell has expanded the "~"; write $HOME, or ./~ for a folder of that name`)
	}
	for element := range strings.SplitSeq(pattern, "/") {
		if err := checkElement(element, maxFileName); err != nil {
			return err
		}
	}
	return nil
}

func checkName(pattern string) error {
	if strings.Contains(pattern, "/") {
		return fmt.Errorf(`%q holds a "/"; choose the folder with dir=`, excerpt(pattern))
	}
	return checkElement(pattern, maxFileName-len(logSuffix))
}

func checkElement(pattern string, limit int) error {
	if len(pattern) > limit {
		return fmt.Errorf("%q is longer than the %d bytes that fit in a file name", excerpt(pattern), limit)
	}
	for {
		_, after, found := strings.Cut(pattern, "%")
		if !found {
			return nil
		}
		var err error
		if _, _, pattern, err = cutLetter(after); err != nil {
			return err
		}
	}
}
