package window

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/document"
)

// maxText is the limit of a window's text. A cron line that lists every value of
// every field stays well below it.
const maxText = 1024

// scanner reads a window's text from the left, in any letter case. It keeps the
// first error and reads nothing after it, so that callers check only at the end.
type scanner struct {
	rest string // what is left, with no leading space
	err  error
}

func newScanner(text string) *scanner {
	if len(text) > maxText {
		return &scanner{err: fmt.Errorf("the text is longer than the limit of %d bytes", maxText)}
	}
	return &scanner{rest: tidy(text)}
}

// tidy undoes what word processors and web pages do to typed text.
func tidy(text string) string {
	text = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Pd, r) || r == '−' {
			return '-'
		}
		return r
	}, strings.ReplaceAll(text, "…", ".."))
	return strings.Join(strings.Fields(text), " ")
}

func (s *scanner) fail(err error) {
	if s.err == nil && err != nil {
		s.rest, s.err = "", err
	}
}

func (s *scanner) failf(format string, args ...any) { s.fail(fmt.Errorf(format, args...)) }

// want fails because something else comes next than what is named.
func (s *scanner) want(what string) {
	if s.rest == "" {
		s.fail(errors.New("want " + what + " at the end"))
		return
	}
	s.failf("want %s, not %s", what, document.Quote(s.rest))
}

// finish returns the error, which may be that something is left.
func (s *scanner) finish() error {
	if s.rest != "" {
		s.failf("unexpected %s", document.Quote(s.rest))
	}
	return s.err
}

func (s *scanner) take(n int) string {
	taken := s.rest[:n]
	s.rest = strings.TrimPrefix(s.rest[n:], " ")
	return taken
}

// peek returns the leading bytes that fit.
func (s *scanner) peek(fits func(byte) bool) string {
	n := 0
	for n < len(s.rest) && fits(s.rest[n]) {
		n++
	}
	return s.rest[:n]
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c > unicode.MaxASCII }

// word returns the letters that come next, in lower case, without taking them.
func (s *scanner) word() string { return strings.ToLower(s.peek(isLetter)) }

func (s *scanner) takeWord() string { return s.take(len(s.peek(isLetter))) }

// field takes everything up to the next space.
func (s *scanner) field() string {
	return s.take(len(s.peek(func(c byte) bool { return c != ' ' })))
}

// accept takes the first of the tokens that comes next. One that ends in a
// letter must not be followed by another.
func (s *scanner) accept(tokens ...string) bool {
	for _, token := range tokens {
		n := len(token)
		if n <= len(s.rest) && strings.EqualFold(s.rest[:n], token) &&
			(n == len(s.rest) || !isLetter(token[n-1]) || !isLetter(s.rest[n])) {
			s.take(n)
			return true
		}
	}
	return false
}

// looksLike reports whether the text goes on like the shape, in which 9 stands
// for any digit.
func (s *scanner) looksLike(shape string) bool {
	if len(s.rest) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if c := s.rest[i]; c != shape[i] && (shape[i] != '9' || !isDigit(c)) {
			return false
		}
	}
	return true
}

// number takes a number of at most three digits, or returns -1.
func (s *scanner) number() int {
	digits := s.peek(isDigit)
	if digits == "" || len(digits) > 3 {
		return -1
	}
	n, _ := strconv.Atoi(s.take(len(digits)))
	return n
}

// attempt keeps what read took only if it returns true.
func (s *scanner) attempt(read func() bool) bool {
	before := *s
	ok := read()
	if !ok {
		*s = before
	}
	return ok
}
