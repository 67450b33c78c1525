package document

import (
	"fmt"
	"strings"
)

// Nearest returns the known word that word is most likely a misspelling of.
func Nearest(word string, known ...string) (string, bool) {
	const longest = 64
	if len(word) > longest {
		return "", false
	}
	typed := []rune(strings.ToLower(word))
	best, least := "", max(1, len(typed)/3)+1
	for _, k := range known {
		if len(k)-len(word) >= least || len(typed)-len(k) >= least {
			continue
		}
		if d := distance(typed, []rune(strings.ToLower(k))); d < least {
			best, least = k, d
		}
	}
	return best, best != ""
}

// Suggest returns ` (did you mean "x"?)` for the end of a message, or "" if no
// known word is near.
func Suggest(word string, known ...string) string {
	if nearest, ok := Nearest(word, known...); ok {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

// hint suggests the nearest known word, or else lists them all.
func hint(word string, known []string) string {
	if s := Suggest(word, known...); s != "" {
		return s
	}
	return " (want one of " + strings.Join(known, ", ") + ")"
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b []rune) int {
	n := len(b) + 1
	rows := make([]int, 3*n)
	older, old, row := rows[:n], rows[n:2*n], rows[2*n:]
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
