package config

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/charset"
)

// Texts that look the same may differ in their bytes. Labels and the patterns
// that match them are folded, so that a freeze holds where it seems to. IDs and
// parameters are not, since they name things outside.

const noBreakSpaces = "\u00a0\u202f"

var plainSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ")

// fold composes accents and makes no-break spaces plain.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	return charset.Composed(plainSpaces.Replace(text))
}

// spellings returns the other valid IDs that look like id.
func spellings(id string) []string {
	all := []string{fold(id), charset.Composed(id), charset.Decomposed(id), charset.Decomposed(fold(id))}
	return slices.DeleteFunc(all, func(other string) bool { return other == id || checkName(other) != nil })
}

// trim drops spaces, and the invisible marks that come along when text is copied.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r >= '\u200b' && (r == '\u200b' || r == '\u2060' || unicode.Is(unicode.Bidi_Control, r))
	})
}

// plainLayout makes the no-break spaces plain in each line that is laid out with
// them, as one copied from a web page is. In other lines they belong to a value.
func plainLayout(text []byte) []byte {
	if !bytes.Contains(text, []byte("\u00a0")) && !bytes.Contains(text, []byte("\u202f")) {
		return text
	}
	out := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		if hasNoBreakLayout(line) {
			line = []byte(plainSpaces.Replace(string(line)))
		}
		out = append(out, line...)
	}
	return out
}

// hasNoBreakLayout looks for a no-break space at the edge of a key or a value.
func hasNoBreakLayout(line []byte) bool {
	const before, after = " \t\"',;|[{:-", " \t\"',;|[{]}#\n"
	for start := 0; ; {
		i := bytes.IndexAny(line[start:], noBreakSpaces)
		if i < 0 {
			return false
		}
		i += start
		start = len(line) - len(bytes.TrimLeft(line[i:], noBreakSpaces))
		if i == 0 || start == len(line) || strings.IndexByte(before, line[i-1]) >= 0 || strings.IndexByte(after, line[start]) >= 0 {
			return true
		}
	}
}
