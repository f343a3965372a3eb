package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	spaces     = " \t\r\n"
	separators = spaces + ","
	quotes     = `"'`
)

// word is "text" or "text=value", with its quotes removed.
type word struct {
	text    string
	quoted  bool // text had quotes, so it can be a list item even if it is spelled like a flag
	assigns bool
	value   string
}

// setting is a flag with the values that one layer gave it.
type setting struct {
	flag   *flag
	values []string
}

func splitWords(text string) ([]word, error) {
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("the flags contain a NUL byte")
	}
	var words []word
	for {
		if text = strings.TrimLeft(text, separators); text == "" {
			return words, nil
		}
		name, rest, err := scan(text, separators+"=")
		if err != nil {
			return nil, err
		}
		w := word{text: name, quoted: strings.ContainsAny(text[:len(text)-len(rest)], quotes)}
		if text, w.assigns = strings.CutPrefix(strings.TrimLeft(rest, spaces), "="); w.assigns {
			if w.value, text, err = scanValue(text); err != nil {
				return nil, err
			}
		}
		words = append(words, w)
	}
}

// scanValue reads what follows "=". It skips stray spaces, but does not take the next flag for the value.
func scanValue(text string) (value, rest string, err error) {
	trimmed := strings.TrimLeft(text, spaces)
	if trimmed != text {
		if _, after, _ := scan(trimmed, separators+"="); strings.HasPrefix(strings.TrimLeft(after, spaces), "=") {
			return "", text, nil
		}
	}
	return scan(trimmed, separators)
}

// scan reads up to the first of stops that is outside quotes. As in a shell, quoted and plain parts join.
func scan(text, stops string) (token, rest string, err error) {
	var b strings.Builder
	for text != "" && strings.IndexByte(stops, text[0]) < 0 {
		if strings.IndexByte(quotes, text[0]) < 0 {
			b.WriteByte(text[0])
			text = text[1:]
			continue
		}
		inside, after, closed := strings.Cut(text[1:], text[:1])
		if !closed {
			return "", "", fmt.Errorf("the quote that opens %q is never closed", excerpt(text))
		}
		b.WriteString(inside)
		text = after
	}
	return b.String(), text, nil
}

// quote returns value in a form that scan reads back.
func quote(value string, always bool) string {
	if !always && !strings.ContainsAny(value, separators+quotes+"=") {
		return value
	}
	return `"` + strings.ReplaceAll(value, `"`, `"'"'"`) + `"`
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// group assigns each word to its flag.
func group(words []word) ([]setting, error) {
	var settings []setting
	for _, w := range words {
		last := &setting{}
		if len(settings) > 0 {
			last = &settings[len(settings)-1]
		}
		named := findFlag(func(f flag) bool { return strings.EqualFold(f.name, w.text) })
		bare := findFlag(func(f flag) bool { return slices.Contains(f.bare, strings.ToLower(w.text)) })
		inList := !w.assigns && last.flag != nil && last.flag.arity == valueList
		switch {
		case inList && (w.quoted || named == nil && bare == nil && last.flag.takesBare(w.text)):
			last.values = append(last.values, w.text)
		case named != nil:
			values, err := named.firstValue(w)
			if err != nil {
				return nil, err
			}
			settings = append(settings, setting{named, values})
		case bare != nil && w.assigns:
			return nil, fmt.Errorf("%q takes no value; write it alone, or as %s=%s", w.text, bare.name, w.text)
		case bare != nil:
			settings = append(settings, setting{bare, []string{w.text}})
		case w.assigns && w.text == "":
			return nil, fmt.Errorf("%q has no flag before the \"=\"", "="+excerpt(w.value))
		case !w.assigns && last.flag != nil && last.flag.arity == oneValue && last.flag.bare == nil:
			return nil, fmt.Errorf("%w; if it belongs to %s=, put the whole value in quotes", unknownFlag(w), last.flag.name)
		default:
			return nil, unknownFlag(w)
		}
	}
	return settings, nil
}

func (f *flag) firstValue(w word) ([]string, error) {
	switch {
	case f.arity == noValue && w.assigns:
		return nil, fmt.Errorf("%s takes no value", f.name)
	case f.arity == noValue:
		return nil, nil
	case w.value == "":
		return nil, fmt.Errorf("%s needs a value: %s", f.name, f.help.Syntax)
	}
	return []string{w.value}, nil
}
