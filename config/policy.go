package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/window"
)

const configMapKey = "maintenancePolicy"

var policyFormat = format[policyFile]{limit: maxDocumentSize, parse: parsePolicy}

// LoadPolicy reads a policy from a YAML or JSON file. That may also be a
// Kubernetes ConfigMap, with the policy under the key maintenancePolicy. An
// empty file is an error, not a policy that is always open.
func LoadPolicy(path string) (*window.Policy, error) {
	file, err := policyFormat.load(path)
	return file.policy, err
}

// ReadPolicy is [LoadPolicy] for text that is not in a file. The name is for
// messages.
func ReadPolicy(name string, r io.Reader) (*window.Policy, error) {
	file, err := policyFormat.read(name, r)
	return file.policy, err
}

// LintPolicy returns a policy file's errors or, if it has none, the warnings of
// [window.Policy.Lint], each with its line in the file. It fails only if the
// file cannot be read.
func LintPolicy(path string, at time.Time, opts window.LintOptions) (window.Problems, error) {
	file, err := policyFormat.load(path)
	if invalid, ok := errors.AsType[*Error](err); ok {
		return invalid.Problems, nil
	} else if err != nil {
		return nil, err
	}
	problems := file.policy.Lint(at, opts)
	lines := outlineOf(file.json)
	for i, p := range problems {
		problems[i].Line = file.line(lines.line(p.Place))
	}
	return problems, nil
}

// policyFile is a policy, and what it takes to find a place's line in its file.
type policyFile struct {
	policy *window.Policy
	json   []byte
	// keyLine is the line of the ConfigMap's key, or 0 if there is no ConfigMap.
	keyLine int
	// block is whether the ConfigMap holds the policy line for line, after "|".
	block bool
}

// line turns a line of the policy's own text into one of the file.
func (f policyFile) line(inner int) int {
	if f.keyLine > 0 && !f.block {
		return f.keyLine
	}
	return f.keyLine + inner
}

func parsePolicy(name string, text []byte) (file policyFile, err error) {
	if file.json, err = toJSON(name, []byte(fold(string(text)))); err != nil {
		return file, err
	}
	embedded, err := fromConfigMap(file.json)
	if err != nil {
		return file, err
	}
	if embedded != nil {
		file.keyLine = int(embedded.Line)
		file.block = beginsBlock(text, file.keyLine)
		if text, err = cleanText([]byte(embedded.Text)); err == nil {
			file.json, err = toJSON("", []byte(fold(string(text))))
		}
	}
	if err == nil {
		file.policy, err = window.ParsePolicy(file.json)
	}
	if err == nil {
		err = checkNotHollow(file.json)
	}
	if err == nil {
		return file, nil
	}
	faults := faultsOf(err)
	for i, f := range faults {
		faults[i].Line = file.line(f.Line)
		if embedded != nil && f.Line == 0 && f.Place == "" {
			faults[i].Place = "data." + configMapKey
		}
	}
	return file, faults
}

// checkNotHollow refuses a policy that stops at "rules:" or "deny:" and says
// nothing else about time. It is valid, but would be always open.
func checkNotHollow(data []byte) error {
	if !bytes.Contains(data, []byte("null")) {
		return nil
	}
	root, err := document.Parse(data)
	if err != nil {
		return err
	}
	for _, n := range slices.Concat(childrenNamed(root, "rules"), childrenNamed(root, "deny"), childrenNamed(root, "default")) {
		if n.Kind != document.Null {
			return nil
		}
		err = faultf(int(n.Line), `%s has no value, so the policy is empty; for one that is always open, write "default: always"`, n.Key)
	}
	return err
}

// fromConfigMap returns the value that holds the policy's text, or nil if data
// is not a ConfigMap.
func fromConfigMap(data []byte) (*document.Node, error) {
	if lower := bytes.ToLower(data); !bytes.Contains(lower, []byte(`"configmap"`)) && !bytes.Contains(lower, []byte(`"data"`)) {
		return nil, nil
	}
	root, err := document.Parse(data)
	if err != nil {
		return nil, err
	}
	isConfigMap := func(kind *document.Node) bool { return strings.EqualFold(kind.Text, "ConfigMap") }
	var found []*document.Node
	var keys []string
	for _, section := range childrenNamed(root, "data") {
		found = append(found, childrenNamed(section, configMapKey)...)
		for _, n := range section.Children {
			keys = append(keys, n.Key)
		}
	}
	switch {
	case len(found) == 0 && !slices.ContainsFunc(childrenNamed(root, "kind"), isConfigMap):
		return nil, nil
	case len(found) == 0:
		return nil, faultf(0, "the ConfigMap's data has no key %q%s", configMapKey, onlyNear(configMapKey, keys))
	case len(found) > 1:
		return nil, faultf(int(found[1].Line), "repeated key %q", configMapKey)
	case found[0].Kind == document.List || found[0].Kind == document.Map:
		return nil, faultf(int(found[0].Line), `a ConfigMap's values are text, so write "%s: |" above the policy`, configMapKey)
	}
	return found[0], nil
}

func childrenNamed(n *document.Node, key string) (found []*document.Node) {
	for i := range n.Children {
		if strings.EqualFold(n.Children[i].Key, key) {
			found = append(found, &n.Children[i])
		}
	}
	return found
}

// onlyNear names what the user wrote that is most like the word that is missing.
func onlyNear(missing string, written []string) string {
	if near, ok := document.Nearest(missing, written...); ok {
		return ", only " + document.Quote(near)
	}
	return ""
}

var literalBlock = regexp.MustCompile(`^\s*["']?\w+["']?\s*:\s*\|`)

func beginsBlock(text []byte, number int) bool {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return literalBlock.Match(line)
		}
	}
	return false
}
