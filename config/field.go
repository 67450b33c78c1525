package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
)

// labelPrefix makes a column a label whatever its name, as flattened JSON has it.
const labelPrefix = "labels."

// Field says where a fleet file has something, as the command's --field does.
type Field struct {
	// Name is "id", "window", "freeze", "zone" (for own windows and freezes that
	// name none), "labels" (an object, or a list of Key and Value), or else the
	// key of a label.
	Name string
	// Path is a column's heading, or keys joined by dots. The longest key that
	// exists wins, so keys may have dots.
	Path string
}

// String writes the field as NAME=PATH.
func (f Field) String() string { return f.Name + "=" + f.Path }

// role is what a column or a key of a fleet is for.
type role uint8

const (
	labelRole role = iota
	idRole
	windowRole
	freezeRole
	labelsRole
	zoneRole
)

// roles are the names that mean something as a heading or a key.
var roles = map[string]role{
	"id": idRole, "runtimeid": idRole, "window": windowRole, "freeze": freezeRole, "labels": labelsRole,
}

// fieldRoles are the further names that mean something in a [Field].
var fieldRoles = map[string]role{"windows": windowRole, "freezes": freezeRole, "zone": zoneRole}

// rank settles which value a label gets, if a runtime has several. The highest wins.
type rank uint8

const (
	topLevelRank rank = iota
	tagRank           // among a listing's own labels or tags
	fieldTagRank      // under a Field named "labels"
	fieldRank         // a Field of its own
)

// column is what a heading or a key of a fleet stands for.
type column struct {
	identity
	key  string // a label's
	rank rank
	// heading is as it was typed. It is set only for a label that is not plainly
	// meant as one, and so may have been meant as something else.
	heading string
	// resembles is "window" or "freeze" for a label that may have been meant as
	// that. Taken for a label, it would leave a runtime open at all hours.
	resembles string
	err       error
}

// identity is equal for two names of the same thing.
type identity struct {
	role  role
	label string
}

// column returns what a name stands for if no [Field] says otherwise.
func (b *fleetBuilder) column(name string) column {
	return shared(b.columns, name, func(name string) column {
		c := columnNamed(name)
		if (c.role == idRole || c.role == windowRole) && b.fields.has(c.role) {
			// The user has said that this is elsewhere.
			c = labelColumn(name)
			c.heading = name
		}
		return c
	})
}

// label returns the column of what is plainly a label.
func (b *fleetBuilder) label(key string, r rank) column {
	c := shared(b.labelColumns, key, labelColumn)
	c.rank = r
	return c
}

func columnNamed(name string) column {
	name = fold(trim(name))
	lower := strings.ToLower(name)
	if r, ok := roles[lower]; ok {
		return column{identity: identity{role: r}}
	}
	if len(name) >= len(labelPrefix) && strings.EqualFold(name[:len(labelPrefix)], labelPrefix) {
		return labelColumn(name[len(labelPrefix):])
	}
	c := labelColumn(name)
	c.heading = name
	if c.resembles, _ = document.Nearest(name, "window", "freeze"); c.resembles == "" {
		for _, word := range []string{"window", "freeze"} {
			if strings.Contains(lower, word) {
				c.resembles = word
			}
		}
	}
	return c
}

func labelColumn(name string) column {
	name = fold(trim(name))
	c := column{identity: identity{label: label.Key(name)}, key: name}
	if !isCamelCase(name) {
		c.key = strings.ToLower(name)
	}
	if err := checkName(c.key); err != nil {
		c.err = fmt.Errorf("the label's key %w", err)
	}
	return c
}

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
	c.heading, c.resembles = "", ""
	if c.rank = fieldRank; c.role == labelsRole {
		c.rank = fieldTagRank
	}
	return c, c.err
}

// isCamelCase tells globalAccountID, whose capitals a program will expect, from
// Region and REGION, which are how people head a column.
func isCamelCase(name string) bool {
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			return true
		}
		afterLower = unicode.IsLower(r)
	}
	return false
}

// checkName checks an ID or a label's key, while its line is still known.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("is empty")
	case len(name) > maxNameSize:
		return fmt.Errorf("is longer than the limit of %d bytes", maxNameSize)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%s has a control character", document.Quote(name))
	}
	return nil
}

// columnSet holds the names under which a runtime's values were given.
type columnSet map[identity]string

func (s columnSet) add(c column, name string) error {
	if first, repeated := s[c.identity]; repeated {
		return fmt.Errorf("repeats %s; rename or remove one of them", document.Quote(first))
	}
	s[c.identity] = name
	return c.err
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
