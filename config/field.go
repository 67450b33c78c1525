package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

// Field says where a fleet file has something, as the command's --field does.
type Field struct {
	// Name is "id", "window", "freeze", "zone" (for own windows and freezes that
	// name none), "labels" (an object, or a list of Key and Value), or else the
	// key of a label.
	Name string
	// Path is a column's heading, or keys joined by dots. The longest key that
	// exists wins, so keys may have dots.
	Path string

	_ [0]func() // Not comparable, so that a later release may add a slice or a map.
}

// String writes the field as NAME=PATH.
func (f Field) String() string { return f.Name + "=" + f.Path }

// fieldRoles are the further names that mean something in a [Field].
var fieldRoles = map[string]role{"windows": windowRole, "freezes": freezeRole, "zone": zoneRole}

// field is a [Field] while a file is read.
type field struct {
	Field
	column column
	found  bool // in some runtime
}

type fieldList []*field

func (list fieldList) has(r role) bool { return list.path(r) != "" }

// path returns the path of the first field with a role, or "".
func (list fieldList) path(r role) string {
	for _, f := range list {
		if f.column.role == r {
			return f.Path
		}
	}
	return ""
}

func newFieldList(fields []Field) (list fieldList, err error) {
	seen := columnSet{}
	for _, f := range fields {
		f.Path = trim(f.Path)
		c, err := f.column()
		// Several windows, freezes or sets of labels add up.
		if err == nil && (c.role == idRole || c.role == zoneRole || c.role == labelRole) {
			err = seen.add(c, f.String())
		}
		if err != nil {
			return nil, faultf(0, "--field %s: %v", document.Quote(f.String()), err)
		}
		list = append(list, &field{Field: f, column: c})
	}
	return list, nil
}

func (f Field) column() (column, error) {
	if trim(f.Name) == "" || f.Path == "" {
		return column{}, errors.New("want NAME=PATH, such as id=hostname")
	}
	if r, ok := fieldRoles[strings.ToLower(trim(f.Name))]; ok {
		return column{identity: identity{role: r}}, nil
	}
	c := columnNamed(f.Name)
	if meant, ok := document.Nearest(c.heading, "window", "freeze"); ok {
		return c, fmt.Errorf("write %q, or %q if a label is meant", meant, labelPrefix+c.key)
	}
	// A label that a field names is plainly meant as one.
	c.heading, c.resembles = "", ""
	c.rank = fieldRank
	if c.role == labelsRole {
		c.rank = fieldTagRank
	}
	return c, c.err
}

// listNames lists a file's columns or keys for a message.
func listNames(names []string) string {
	const most = 40
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, document.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

// showIDFlag ends a message about a missing ID, with a likely name as the example.
func showIDFlag(names []string) string {
	example := "NAME"
	for _, name := range slices.Backward(names) {
		if likelyID.MatchString(name) {
			example = name
		}
	}
	return "say which one is the ID, as in " + fieldFlag("id", example)
}

var likelyID = regexp.MustCompile(`^[\w .]{0,40}((?i:name|host|identifier|[ _.]id)|I[Dd])$`)

// fieldFlag writes a --field flag for a message, ready for a shell.
func fieldFlag(name, path string) string {
	flag := name + "=" + path
	if !plainFlag.MatchString(flag) {
		flag = "'" + strings.ReplaceAll(flag, "'", `'\''`) + "'"
	}
	return "--field " + flag
}

var plainFlag = regexp.MustCompile(`^[\w=./-]+$`)
