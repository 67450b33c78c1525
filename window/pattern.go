package window

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/document"
)

// pattern is an unanchored regular expression. Most in a policy are a few
// literals, such as "^eu-|uksouth". Those are matched as such, which is several
// times faster, and lint can tell when one covers another.
type pattern struct {
	text     string
	literals []literal      // it matches what any of them does
	regexp   *regexp.Regexp // if it has no literals
	size     int            // in bytes, roughly
}

type literal struct {
	text           string
	atStart, atEnd bool
}

const (
	maxPattern  = 64 << 10
	maxLiterals = 4096
)

func parsePattern(text string) (*pattern, error) {
	if len(text) > maxPattern {
		return nil, fmt.Errorf("the pattern is longer than the limit of %d KiB", maxPattern>>10)
	}
	p := &pattern{text: text}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err == nil {
		// A short pattern may not stand for many literals, or memory would explode.
		if p.literals = literalsOf(tree, min(len(text), maxLiterals)); p.literals == nil {
			p.size = 16 * expandedSize(tree)
			p.regexp, err = regexp.Compile(text)
		}
		for _, l := range p.literals {
			p.size += len(l.text) + 8
		}
	}
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		hint := ""
		if strings.HasPrefix(text, "*") {
			hint = ` (write ".*" for any text)`
		}
		return nil, fmt.Errorf("%s is not a regular expression: %s%s", document.Quote(text), fault.Code, hint)
	}
	return p, err
}

// expandedSize counts a regular expression's parts, with repeats written out.
func expandedSize(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)/4
	for _, sub := range re.Sub {
		size += expandedSize(sub) * max(re.Min, re.Max, 1)
	}
	return size
}

// literalsOf lists what a regular expression matches, or returns nil if that
// takes more than limit literals.
func literalsOf(re *syntax.Regexp, limit int) (list []literal) {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText:
		return []literal{{atStart: re.Op == syntax.OpBeginText, atEnd: re.Op == syntax.OpEndText}}
	case syntax.OpLiteral:
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, utf8.RuneError) {
			return []literal{{text: text}}
		}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= re.Rune[i+1]; r++ {
				if list = append(list, literal{text: string(r)}); len(list) > limit || r >= utf8.RuneSelf {
					return nil
				}
			}
		}
	case syntax.OpCapture, syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := literalsOf(sub, limit-len(list))
			if list = append(list, more...); more == nil || len(list) > limit {
				return nil
			}
		}
	case syntax.OpConcat:
		list = []literal{{}}
		for _, sub := range re.Sub {
			if list = concatenate(list, literalsOf(sub, limit/len(list))); list == nil {
				return nil
			}
		}
	}
	return list
}

func concatenate(heads, tails []literal) (list []literal) {
	for _, h := range heads {
		for _, t := range tails {
			if h.atEnd && t.text != "" || t.atStart && h.text != "" || len(h.text)+len(t.text) > 128 {
				return nil
			}
			list = append(list, literal{h.text + t.text, h.atStart || t.atStart, h.atEnd || t.atEnd})
		}
	}
	return list
}

func (p *pattern) matches(value string) bool {
	if p.literals == nil {
		return p.regexp.MatchString(value)
	}
	for _, l := range p.literals {
		if l.matches(value) {
			return true
		}
	}
	return false
}

func (l literal) matches(value string) bool {
	switch {
	case l.atStart && l.atEnd:
		return value == l.text
	case l.atStart:
		return strings.HasPrefix(value, l.text)
	case l.atEnd:
		return strings.HasSuffix(value, l.text)
	}
	return strings.Contains(value, l.text)
}

// covers reports whether p is sure to match all that l does.
func (p *pattern) covers(l literal) bool {
	if l.atStart && l.atEnd {
		return p.matches(l.text)
	}
	if p.literals == nil {
		// With no assertion in it, what matches a text matches any that holds it.
		return !strings.ContainsAny(p.text, `^$\`) && p.matches(l.text)
	}
	return slices.ContainsFunc(p.literals, func(wide literal) bool {
		return (l.atStart || !wide.atStart) && (l.atEnd || !wide.atEnd) && wide.matches(l.text)
	})
}
