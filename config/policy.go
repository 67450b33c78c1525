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

var policyFormat = format[*policyFile]{limit: maxDocumentSize, parse: parsePolicyFile}

// LoadPolicy reads a policy from a YAML or JSON file. That may also be a
// Kubernetes ConfigMap, with the policy under the key maintenancePolicy. An
// empty file is an error, not a policy that is always open.
//
// In place of a window, {calendar: holidays.ics} stands for the events of an
// iCalendar file. Its path is relative to the policy's. In a ConfigMap it is another key.
func LoadPolicy(path string) (*window.Policy, error) {
	file, err := policyFormat.load(path)
	if err != nil {
		return nil, err
	}
	return file.policy(calendarsBeside(path, calendarFormat.load))
}

// ReadPolicy is [LoadPolicy] for text that is not in a file. The name is for
// messages. It opens no file, so only a ConfigMap can have calendars.
func ReadPolicy(name string, r io.Reader) (*window.Policy, error) {
	file, err := policyFormat.read(name, r)
	if err != nil {
		return nil, err
	}
	return file.policy(noCalendarFiles)
}

// LintPolicy returns a policy file's errors or, if it has none, the warnings of
// [window.Policy.Lint], each with its line in the file. It fails only if the
// file cannot be read.
func LintPolicy(path string, at time.Time, opts window.LintOptions) (window.Problems, error) {
	_, problems, err := LoadAndLintPolicy(path, at, opts)
	return problems, err
}

// LoadAndLintPolicy is [LintPolicy], and also returns the policy if it has no errors.
func LoadAndLintPolicy(path string, at time.Time, opts window.LintOptions) (*window.Policy, window.Problems, error) {
	var policy *window.Policy
	file, err := policyFormat.load(path)
	if err == nil {
		policy, err = file.policy(calendarsBeside(path, calendarFormat.load))
	}
	if invalid, ok := errors.AsType[*Error](err); ok {
		return nil, invalid.Problems, nil
	} else if err != nil {
		return nil, nil, err
	}
	problems := policy.Lint(at, opts)
	lines := outlineOf(file.json)
	for i, p := range problems {
		problems[i].Line = file.line(lines.line(p.Place))
	}
	return policy, problems, nil
}

// policyFile is a policy's text, and what it takes to find a place's line in its file.
type policyFile struct {
	name string
	json []byte
	// keyLine is the line of the ConfigMap's key, or 0 if there is no ConfigMap.
	keyLine int
	// block is whether the ConfigMap holds the policy line for line, after "|".
	block bool
	// configMap is the whole of the ConfigMap, or nil.
	configMap *document.Node
}

// line turns a line of the policy's own text into one of the file.
func (f *policyFile) line(inner int) int {
	if f.keyLine > 0 && !f.block {
		return f.keyLine
	}
	return f.keyLine + inner
}

func parsePolicyFile(name string, text []byte) (file *policyFile, err error) {
	file = &policyFile{name: name}
	if file.json, err = toJSON(name, []byte(fold(string(text)))); err != nil {
		return nil, err
	}
	configMap, embedded, err := fromConfigMap(file.json)
	if err != nil || embedded == nil {
		return file, err
	}
	file.configMap = configMap
	file.keyLine = int(embedded.Line)
	file.block = beginsBlock(text, file.keyLine)
	if text, err = cleanText([]byte(embedded.Text)); err == nil {
		file.json, err = toJSON("", []byte(fold(string(text))))
	}
	return file, file.locate(err)
}

// policy reads the policy, with the calendars that open gives, or its ConfigMap's.
func (f *policyFile) policy(open calendarOpener) (*window.Policy, error) {
	if f.configMap != nil {
		open = calendarsIn(f.configMap)
	}
	policy, err := window.ParsePolicyWithCalendars(f.json, open.windows())
	if err == nil {
		err = checkNotHollow(f.json)
	}
	if err != nil {
		return nil, inFile(f.name, f.locate(err))
	}
	return policy, nil
}

// locate gives the faults of the policy's own text, if any, their lines in the file.
func (f *policyFile) locate(err error) error {
	if err == nil {
		return nil
	}
	faults := faultsOf(err)
	for i, fault := range faults {
		faults[i].Line = f.line(fault.Line)
		if f.configMap != nil && fault.Line == 0 && fault.Place == "" {
			faults[i].Place = "data." + configMapKey
		}
	}
	return faults
}

// checkNotHollow refuses a policy that stops at "rules:", "deny:" or "guards:" and
// says nothing else. It is valid, but would be always open.
func checkNotHollow(data []byte) error {
	if !bytes.Contains(data, []byte("null")) {
		return nil
	}
	root, err := document.Parse(data)
	if err != nil {
		return err
	}
	for _, n := range slices.Concat(childrenNamed(root, "rules"), childrenNamed(root, "deny"), childrenNamed(root, "default"), childrenNamed(root, "guards")) {
		if n.Kind != document.Null {
			return nil
		}
		err = faultf(int(n.Line), `%s has no value, so the policy is empty; for one that is always open, write "default: always"`, n.Key)
	}
	return err
}

// fromConfigMap returns a ConfigMap and the value that holds the policy's text,
// or nil for both if data is not a ConfigMap.
func fromConfigMap(data []byte) (root, policy *document.Node, err error) {
	if lower := bytes.ToLower(data); !bytes.Contains(lower, []byte(`"configmap"`)) && !bytes.Contains(lower, []byte(`"data"`)) {
		return nil, nil, nil
	}
	root, err = document.Parse(data)
	if err != nil {
		return nil, nil, err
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
		return nil, nil, nil
	case len(found) == 0:
		return nil, nil, faultf(0, "the ConfigMap's data has no key %q%s", configMapKey, onlyNear(configMapKey, keys))
	case len(found) > 1:
		return nil, nil, faultf(int(found[1].Line), "repeated key %q", configMapKey)
	case found[0].Kind == document.List || found[0].Kind == document.Map:
		return nil, nil, faultf(int(found[0].Line), `a ConfigMap's values are text, so write "%s: |" above the policy`, configMapKey)
	}
	return root, found[0], nil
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
