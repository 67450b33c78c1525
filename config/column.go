package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
)

// labelPrefix makes a column a label whatever its name, as flattened JSON has it.
const labelPrefix = "labels."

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
