package deployment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"text/template"
	"text/template/parse"
)

// source is a template file, rewritten so that every action prints a
// placeholder for its value and every step is counted.
type source struct {
	*template.Template
	newlines []int               // the offset of each line's end
	lines    map[*byte]int       // the line on which each piece of text begins
	calls    map[string][]string // the definitions that each definition uses
}

func (e *expansion) source(name string) (*source, error) {
	if s, ok := e.parsed[name]; ok {
		return s, nil
	}
	content, err := e.read(name)
	if err != nil {
		return nil, err
	}
	t, err := template.New(name).Option("missingkey=error").Funcs(e.functions()).Parse(string(content))
	if err != nil {
		return nil, err
	}
	// Added after parsing, so that no template can call it.
	t.Funcs(template.FuncMap{"placeholder": e.placeholder})
	s := &source{Template: t, lines: map[*byte]int{}, calls: map[string][]string{}}
	for i, c := range content {
		if c == '\n' {
			s.newlines = append(s.newlines, i)
		}
	}
	for _, definition := range t.Templates() {
		if err := s.rewrite(definition.Tree, definition.Root, 0); err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
	}
	heights := map[string]int{}
	for _, definition := range slices.Sorted(maps.Keys(s.calls)) {
		if err := s.checkCalls([]string{definition}, heights); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	e.parsed[name] = s
	return s, nil
}

func (e *expansion) read(name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("template %.255q is not a plain path within the templates' folder", name)
	}
	f, err := e.files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxTemplateSize+1))
	if err == nil && len(content) > maxTemplateSize {
		err = fmt.Errorf("%s: the file is past the limit of 1 MiB", name)
	}
	return bytes.TrimPrefix(content, []byte("\uFEFF")), err
}

func (s *source) line(pos parse.Pos) int {
	before, _ := slices.BinarySearch(s.newlines, int(pos))
	return before + 1
}

func (s *source) rewrite(tree *parse.Tree, list *parse.ListNode, depth int) error {
	if list == nil {
		return nil
	}
	if depth > maxDepth {
		return fmt.Errorf("%d: actions are nested deeper than the limit of %d levels", s.line(list.Pos), maxDepth)
	}
	// Empty text still reaches the writer, which can so stop a loop that prints nothing.
	tick := &parse.TextNode{NodeType: parse.NodeText, Pos: list.Pos}
	nodes := []parse.Node{tick}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch n := node.(type) {
		case *parse.TextNode:
			if len(n.Text) > 0 {
				s.lines[&n.Text[0]] = s.line(n.Pos)
			}
		case *parse.ActionNode:
			if len(n.Pipe.Decl) > 0 {
				nodes = append(nodes, tick)
				break
			}
			call := parse.NewIdentifier("placeholder").SetTree(tree).SetPos(n.Pos)
			n.Pipe.Cmds = append(n.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: n.Pos, Args: []parse.Node{call}})
		case *parse.TemplateNode:
			s.calls[tree.Name] = append(s.calls[tree.Name], n.Name)
		case *parse.IfNode:
			branch, nodes = n.BranchNode, append(nodes, tick)
		case *parse.RangeNode:
			branch, nodes = n.BranchNode, append(nodes, tick)
		case *parse.WithNode:
			branch, nodes = n.BranchNode, append(nodes, tick)
		}
		for _, body := range []*parse.ListNode{branch.List, branch.ElseList} {
			if err := s.rewrite(tree, body, depth+1); err != nil {
				return err
			}
		}
		nodes = append(nodes, node)
	}
	list.Nodes = nodes
	return nil
}

// checkCalls refuses definitions that recurse or nest too deeply. It records
// the height of the chain's last one.
func (s *source) checkCalls(chain []string, heights map[string]int) error {
	name := chain[len(chain)-1]
	if len(chain)+heights[name] > maxDepth {
		return fmt.Errorf("definitions are nested deeper than the limit of %d levels", maxDepth)
	}
	if _, checked := heights[name]; checked {
		return nil
	}
	height := 0
	for _, callee := range s.calls[name] {
		if i := slices.Index(chain, callee); i >= 0 {
			return cycle(chain[i:])
		}
		if err := s.checkCalls(append(chain, callee), heights); err != nil {
			return err
		}
		height = max(height, heights[callee]+1)
	}
	heights[name] = height
	return nil
}

func (e *expansion) placeholder(value any) string {
	e.values = append(e.values, value)
	return e.marker + strconv.Itoa(len(e.values)-1) + e.marker
}

func (e *expansion) render(ctx context.Context, name string, properties Properties) (*document, error) {
	s, err := e.source(name)
	if err != nil {
		return nil, err
	}
	doc := &document{expansion: e, name: name, lines: []int{1}}
	err = s.Execute(writerFunc(func(p []byte) (int, error) {
		if err := errors.Join(ctx.Err(), e.step(), e.text.spend(len(p))); err != nil {
			return 0, doc.errorf(len(doc.lines), "%w", err)
		}
		doc.content = append(doc.content, p...)
		for i := range bytes.Count(p, []byte("\n")) {
			doc.lines = append(doc.lines, s.lines[&p[0]]+i+1)
		}
		return len(p), nil
	}), withNumbers(map[string]any(properties)))
	return doc, err
}

func (e *expansion) step() error {
	if e.steps++; e.steps > maxSteps {
		return errors.New("the expansion is past the limit of a million steps")
	}
	return nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
