package record

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameSize    = 255
	maxMessageSize = 4 << 10
)

// CheckName returns why a name cannot be part of a key, or nil if it can. The
// error reads as the rest of a sentence whose subject is the name's role.
// Control characters are refused because one of them joins the parts of a key.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > maxNameSize:
		return fmt.Errorf("%.20q… has %d bytes, and the limit is %d", name, len(name), maxNameSize)
	case !utf8.ValidString(name):
		return fmt.Errorf("%q is not valid UTF-8", name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%q has a control character", name)
	}
	return nil
}

// Clip makes any text fit to store: valid UTF-8 without NUL, of at most 4 KiB.
func Clip(text string) string {
	text = text[:min(len(text), maxMessageSize+utf8.UTFMax)]
	text = strings.ToValidUTF8(text, "\uFFFD")
	text = strings.ReplaceAll(text, "\x00", "\uFFFD")
	if len(text) <= maxMessageSize {
		return text
	}
	end := maxMessageSize
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}
