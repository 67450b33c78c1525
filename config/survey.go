package config

import (
	"bytes"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

// maxYAMLValues bounds the parser's tree, which takes about 200 bytes a value.
const maxYAMLValues = 2_000_000

// longestLists are the limits that the readers of policies and specs keep.
var longestLists = map[string]struct {
	items int
	text  string
}{"rules": {20_000, "20,000"}, "waves": {1000, "1,000"}}

// surveyYAML refuses a large text that is plainly past a limit. The parser
// cannot be stopped before it has built its whole tree, which for 16 MiB takes
// seconds, so this follows just enough of the syntax to count. What it lets
// through is checked again exactly.
func surveyYAML(text []byte) error {
	s := survey{scalarIndent: -1, sizes: map[string]int{}}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		s.scan(bytes.TrimSuffix(line, []byte{'\n'}))
		if s.fault != "" {
			return faultf(number, "%s", s.fault)
		}
	}
	return nil
}

type survey struct {
	// blocks are the open blocks: twice the column, plus one for a list, which
	// may stand in the column of its key.
	blocks       []int
	flow         int  // open brackets
	quote        byte // the open quote, if any
	scalarIndent int  // lines indented more continue a scalar; -1 if none is open
	topKey       string
	items        int // of the list under topKey
	values       int
	size         int            // of the scalars so far, with aliases expanded
	anchors      []anchor       // whose values are still open
	sizes        map[string]int // of the values of those that are not
	fault        string
}

// anchor is a name, and the survey's depth and size where its value begins.
type anchor struct {
	name        string
	depth, size int
}

func (s *survey) depth() int { return len(s.blocks) + s.flow }

func (s *survey) scan(line []byte) {
	i := len(line) - len(bytes.TrimLeft(line, " "))
	if i == len(line) || s.scalarIndent >= 0 && i > s.scalarIndent {
		return
	}
	s.scalarIndent = -1
	for start := i; i < len(line) && s.fault == ""; i++ {
		c := line[i]
		switch {
		case s.quote != 0:
			if s.size++; c == s.quote {
				s.quote = 0
			} else if c == '\\' && s.quote == '"' {
				i++
			}
		case c == ' ' || c == '\t':
		case c == '#':
			return
		case c == '"' || c == '\'':
			s.quote = c
		case c == '[' || c == '{':
			s.flow++
			s.count(false)
			start = i + 1
		case c == ']' || c == '}':
			s.endValue()
			s.flow = max(s.flow-1, 0)
		case c == ',':
			s.endValue()
			s.count(true)
			start = i + 1
		case (c == '-' || c == '?') && s.flow == 0 && blankAt(line, i+1):
			s.open(2*i + 1)
			s.count(true)
			start = len(line) - len(bytes.TrimLeft(line[i+1:], " "))
		case c == ':' && (s.flow > 0 || blankAt(line, i+1)):
			s.key(line[start:i], start)
		case c == '&' || c == '*' || c == '!':
			mark := i
			for !blankAt(line, i+1) && (s.flow == 0 || !isFlowMark(line[i+1])) {
				i++
			}
			s.property(c, line[mark+1:i+1])
		default:
			end := s.plain(line, i)
			scalar, _, _ := bytes.Cut(line[i:end], []byte(" #"))
			s.size, i = s.size+len(bytes.TrimSpace(scalar)), end-1
		}
	}
}

// property takes note of an anchor or an alias, and passes over a tag.
func (s *survey) property(mark byte, name []byte) {
	switch mark {
	case '&':
		s.anchors = append(s.anchors, anchor{string(name), s.depth(), s.size})
		s.count(false)
	case '*':
		if s.size += s.sizes[string(name)]; s.size > maxDocumentSize {
			s.fault = tooLarge
		}
	}
}

// endValue closes the anchors whose values end where the next at this depth begins.
func (s *survey) endValue() {
	for n := len(s.anchors); n > 0 && s.anchors[n-1].depth >= s.depth(); n-- {
		last := s.anchors[n-1]
		s.sizes[last.name], s.anchors = s.size-last.size, s.anchors[:n-1]
	}
}

// plain returns the end of the unquoted scalar, or block scalar's header, at i.
func (s *survey) plain(line []byte, i int) int {
	for i++; i < len(line); i++ {
		c := line[i]
		if c == ':' && blankAt(line, i+1) || s.flow > 0 && isFlowMark(c) {
			return i
		}
		if c == '#' && blankAt(line, i-1) {
			break
		}
	}
	if s.flow == 0 && len(s.blocks) > 0 {
		s.scalarIndent = s.blocks[len(s.blocks)-1] / 2
	}
	return len(line)
}

func (s *survey) key(text []byte, column int) {
	if s.flow == 0 {
		s.open(2 * column)
	}
	if s.depth() == 1 {
		s.topKey, s.items = strings.ToLower(string(bytes.Trim(text[:min(len(text), 32)], ` "'`))), 0
	}
	s.values++
	s.count(false)
}

func (s *survey) open(block int) {
	for len(s.blocks) > 0 && s.blocks[len(s.blocks)-1] >= block {
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
	s.blocks = append(s.blocks, block)
	s.endValue()
}

func (s *survey) count(item bool) {
	s.values++
	if item && s.depth() == 2 {
		s.items++
		if limit, ok := longestLists[s.topKey]; ok && s.items > limit.items {
			s.fault = "there are more " + s.topKey + " than the limit of " + limit.text
		}
	}
	if s.depth() > document.MaxDepth {
		s.fault = tooDeep
	} else if s.values > maxYAMLValues {
		s.fault = "more values than the limit of 2,000,000 for YAML; write the file as JSON"
	}
}

func blankAt(line []byte, i int) bool { return i >= len(line) || line[i] == ' ' || line[i] == '\t' }

func isFlowMark(c byte) bool { return c == ',' || c == '[' || c == ']' || c == '{' || c == '}' }
