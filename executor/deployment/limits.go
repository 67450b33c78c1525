package deployment

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Together these keep every commit within the limits of package storage: the
// largest has one manifest, and an index record for each old and new type.
const (
	maxNameSize     = 255
	maxMessageSize  = 4 << 10
	maxDepth        = 64
	maxEntries      = 2000 // resources and nested templates in one expansion
	maxManifestSize = 16 << 20
)

// checkName refuses control characters because one joins the parts of a key.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("is empty")
	case len(name) > maxNameSize:
		return fmt.Errorf("has %d bytes, and the limit is %d", len(name), maxNameSize)
	case !utf8.ValidString(name):
		return errors.New("is not valid UTF-8")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("has a control character")
	}
	return nil
}

func checkIdentity(typ, name string) error {
	if err := checkName(name); err != nil {
		return fmt.Errorf("the name %.40q %w", name, err)
	}
	if err := checkName(typ); err != nil {
		return fmt.Errorf("the type %.40q %w", typ, err)
	}
	return nil
}

// clip makes a deployer's text fit to store.
func clip(text string) string {
	text = text[:min(len(text), maxMessageSize+utf8.UTFMax)]
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), maxMessageSize)], "")
}
