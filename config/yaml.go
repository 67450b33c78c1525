package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/internal/document"
)

// smallYAML is the size up to which parsing is quick enough to do many times.
const smallYAML = 128 << 10

const secondDocument = "a second YAML document begins here, and a file may have only one"

// yamlToJSON turns one YAML document into JSON in which every scalar is a
// string as typed, and every value is on its line of the YAML. So one strict
// reader serves both, and its faults have the right lines.
func yamlToJSON(text []byte) ([]byte, error) {
	if estimateValues(text) > maxYAMLValues {
		return nil, errTooManyValues(0)
	}
	commentOutVersion(text)
	var root *yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		next, err := nextDocument(dec)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errEmpty()
		case errors.Is(err, io.EOF):
			return transcode(root)
		case err != nil:
			return nil, yamlSyntaxFault(text, err)
		case root != nil:
			return nil, faultf(next.Line, secondDocument)
		}
		root = next
	}
}

func transcode(root *yaml.Node) ([]byte, error) {
	if err := checkValues(root); err != nil {
		return nil, err
	}
	t := transcoder{line: 1, budget: maxDocumentSize}
	err := t.value(root, 0)
	return t.out, err
}

var versionLine = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\r?\n)*(%)YAML[ \t]+1\.2\s`)

// commentOutVersion overwrites the "%" of a "%YAML 1.2" line. The parser takes
// only 1.1, and as values stay as typed, the two are the same to us.
func commentOutVersion(text []byte) {
	if at := versionLine.FindSubmatchIndex(text); at != nil {
		text[at[2]] = '#'
	}
}

// nextDocument returns the root of the next document that is not empty.
func nextDocument(dec *yaml.Decoder) (*yaml.Node, error) {
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); err != nil {
			return nil, err
		}
		if root := doc.Content[0]; !isNull(root) {
			return root, nil
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

var yamlErrorForm = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// splitYAMLError returns the line that the parser blames, or 0, and the cause.
func splitYAMLError(err error) (line int, cause string) {
	parts := yamlErrorForm.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	cause = parts[2]
	switch {
	case strings.Contains(cause, "max depth"):
		return line, tooDeep
	case strings.Contains(cause, "tab character"), strings.Contains(cause, "cannot start any token"):
		cause += " (indent with spaces, not tabs, and quote a value that begins with @, % or `)"
	case strings.Contains(cause, "anchor"), strings.Contains(cause, "alphabetic or numeric"):
		cause = fmt.Sprintf("%.100s (quote a value that begins with * or &)", cause)
	case strings.Contains(cause, "escape"):
		cause += ` (put a pattern that has \ in single quotes)`
	case strings.Contains(cause, "expected key"), strings.Contains(cause, "'-' indicator"), strings.Contains(cause, "not allowed in this context"):
		cause += ` (check the indentation, and quote a value that has ": " or begins with a bracket)`
	}
	return line, "not valid YAML: " + cause
}

// yamlSyntaxFault finds the line at fault. The parser names the start of the
// enclosing block, sometimes less one, or no line at all. The shortest head of
// the text that fails in the same way ends at the real one.
func yamlSyntaxFault(text []byte, failure error) error {
	line, cause := splitYAMLError(failure)
	if len(text) > smallYAML {
		return faultf(line, "%s, on this line or below", cause)
	}
	var ends []int
	end := 0
	for l := range bytes.Lines(text) {
		end += len(l)
		ends = append(ends, end)
	}
	line = 1 + sort.Search(len(ends)-1, func(i int) bool {
		dec := yaml.NewDecoder(bytes.NewReader(text[:ends[i]]))
		for {
			if _, err := nextDocument(dec); err != nil {
				return err.Error() == failure.Error()
			}
		}
	})
	return faultf(line, "%s", cause)
}

var (
	tooDeep  = fmt.Sprintf("nested deeper than the limit of %d levels", document.MaxDepth)
	tooLarge = fmt.Sprintf("larger than the limit of %d MiB as JSON, with aliases expanded", maxDocumentSize>>20)
)

// transcoder writes YAML nodes as JSON, with aliases and merges expanded.
type transcoder struct {
	out    []byte
	line   int // the line of the YAML that out has reached
	budget int // the most that out and the merges may come to
	merged int // a merge is work even if it adds nothing to out
}

// moveTo never goes back, so what an alias stands for is on the alias's line.
func (t *transcoder) moveTo(n *yaml.Node) {
	for ; t.line < n.Line; t.line++ {
		t.out = append(t.out, '\n')
	}
}

func (t *transcoder) withinLimits(depth int) error {
	switch {
	case depth > document.MaxDepth:
		return faultf(t.line, "%s", tooDeep)
	case len(t.out)+t.merged > t.budget:
		return faultf(t.line, "%s", tooLarge)
	}
	return nil
}

func (t *transcoder) value(n *yaml.Node, depth int) error {
	t.moveTo(n)
	n = unalias(n)
	if err := checkTag(n); err != nil {
		return err
	}
	switch {
	case n.Kind == yaml.SequenceNode:
		return t.list(n, depth+1)
	case n.Kind == yaml.MappingNode:
		return t.object(n, depth+1)
	case isNull(n):
		t.out = append(t.out, "null"...)
	default:
		t.quote(n.Value)
	}
	return t.withinLimits(depth)
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

var harmlessTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!timestamp", "!!null", "!!seq", "!!map"}

// checkTag keeps "plan: !trial" from being read as an empty pattern.
func checkTag(n *yaml.Node) error {
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains(harmlessTags, n.Tag) {
		return faultf(n.Line, "YAML takes %s for a tag, which is not supported; quote a value that begins with !", document.Quote(n.Tag))
	}
	return nil
}

func (t *transcoder) list(n *yaml.Node, depth int) error {
	if err := t.withinLimits(depth); err != nil {
		return err
	}
	t.out = append(t.out, '[')
	for i, item := range n.Content {
		if i > 0 {
			if err := checkSplitDays(n.Content[i-1], item); err != nil {
				return err
			}
			t.out = append(t.out, ',')
		}
		if err := t.value(item, depth); err != nil {
			return err
		}
	}
	t.out = append(t.out, ']')
	return nil
}

const weekdayPattern = `(sun|mon|tues?|wed(nes|s)?|thu(rs?)?|fri|sat(ur)?)(days?)?|week(day|end)s?`

var (
	onlyDays     = regexp.MustCompile(`^(?i)((` + weekdayPattern + `)[ –-]*)+$`)
	restOfWindow = regexp.MustCompile(`^(?i)(((` + weekdayPattern + `)[ –-]*)+\b[ :]|\d\d?(:|\s?[ap]m))`)
)

// checkSplitDays refuses [Tue,Thu 03:00-05:00]. YAML cuts it at the comma, which
// would leave all of Tuesday open.
func checkSplitDays(days, rest *yaml.Node) error {
	unquoted := func(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }
	touch := days.Line == rest.Line && days.Column+utf8.RuneCountInString(days.Value)+1 == rest.Column
	if !touch || !unquoted(days) || !unquoted(rest) ||
		!onlyDays.MatchString(days.Value) || !restOfWindow.MatchString(rest.Value) || onlyDays.MatchString(rest.Value) {
		return nil
	}
	return faultf(days.Line, "between brackets, YAML cuts %s in two at the comma; put each window in quotes", document.Quote(days.Value+","+rest.Value))
}

func (t *transcoder) object(n *yaml.Node, depth int) error {
	entries, err := t.entries(n, depth)
	if err != nil {
		return err
	}
	t.out = append(t.out, '{')
	for i := 0; i < len(entries); i += 2 {
		if i > 0 {
			t.out = append(t.out, ',')
		}
		t.moveTo(entries[i])
		t.quote(unalias(entries[i]).Value)
		t.out = append(t.out, ':')
		if err := t.value(entries[i+1], depth); err != nil {
			return err
		}
	}
	t.out = append(t.out, '}')
	return nil
}

// entries returns a mapping's keys and values in turn, with "<<" replaced by
// the keys that it adds. A repeated key stays, for the strict reader to report.
func (t *transcoder) entries(n *yaml.Node, depth int) ([]*yaml.Node, error) {
	if err := t.withinLimits(depth); err != nil {
		return nil, err
	}
	merge := -1
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		switch {
		case unalias(key).Kind != yaml.ScalarNode:
			return nil, faultf(key.Line, "a key must be a single value (is a {{ template }} left unfilled?)")
		case key.Tag == "!!merge" && merge >= 0:
			return nil, faultf(key.Line, `repeated key "<<"; to merge several, write <<: [*a, *b]`)
		case key.Tag == "!!merge":
			merge = i
		case n.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == "":
			// {plan: trial,free} and {plan:trial} both end in a key with no value.
			return nil, faultf(key.Line, `%s has no value; between braces, put a space after each colon, quote a value that has a comma, and write "" for an empty one`, document.Quote(key.Value))
		default:
			if err := checkTag(key); err != nil {
				return nil, err
			}
		}
	}
	if merge < 0 {
		return n.Content, nil
	}
	before, after := n.Content[:merge], n.Content[merge+2:]
	added, err := t.merge(n.Content[merge+1], slices.Concat(before, after), depth)
	return slices.Concat(before, added, after), err
}

// merge returns the entries of source that own does not override.
func (t *transcoder) merge(source *yaml.Node, own []*yaml.Node, depth int) (added []*yaml.Node, err error) {
	const entryCost = 16
	taken := map[string]bool{}
	name := func(key *yaml.Node) string { return strings.ToLower(unalias(key).Value) }
	take := func(entries []*yaml.Node) {
		for i := 0; i < len(entries); i += 2 {
			taken[name(entries[i])] = true
			t.merged += entryCost + len(unalias(entries[i]).Value)
		}
	}
	take(own)
	sources := []*yaml.Node{source}
	if list := unalias(source); list.Kind == yaml.SequenceNode {
		sources = list.Content
	}
	for _, s := range sources {
		if unalias(s).Kind != yaml.MappingNode {
			return nil, faultf(s.Line, `"<<" merges only objects`)
		}
		t.merged += entryCost
		entries, err := t.entries(unalias(s), depth+1)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(entries); i += 2 {
			if !taken[name(entries[i])] {
				added = append(added, entries[i], entries[i+1])
			}
		}
		take(entries)
	}
	return added, nil
}

func (t *transcoder) quote(text string) {
	t.out = append(t.out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			t.out = append(t.out, '\\', c)
		case c == '\n':
			t.out = append(t.out, '\\', 'n')
		case c < ' ':
			const hex = "0123456789abcdef"
			t.out = append(t.out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			t.out = append(t.out, c)
		}
	}
	t.out = append(t.out, '"')
}
