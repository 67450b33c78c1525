package config

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/charset"
	"github.com/drydock/drydock/orchestration"
)

// LoadFleet reads runtimes, in the file's order, from CSV or TSV, a YAML or
// JSON list, or JSON Lines. A row or object has an id (or runtimeID), perhaps a
// window and a freeze (several joined by ";"), and labels, flat or under
// "labels". An empty value is a missing label. A label's key is put in lower
// case, unless it is in camel case, like globalAccountID.
//
// It also reads what "kubectl get", "aws rds describe-db-instances" (or
// describe-db-clusters) and "gcloud container clusters list" write as JSON or YAML.
//
// Runtimes that are alike share their maps and slices, so copy one before
// changing it.
func LoadFleet(path string) (orchestration.Fleet, error) { return fleetOf(LoadInventory(path)) }

// ReadFleet is [LoadFleet] for text that is not in a file. The name is for
// messages, and needs no extension.
func ReadFleet(name string, r io.Reader) (orchestration.Fleet, error) {
	return fleetOf(ReadInventory(name, r))
}

func fleetOf(inventory *Inventory, err error) (orchestration.Fleet, error) {
	if err != nil {
		return nil, err
	}
	return inventory.Fleet, nil
}

// Inventory is a fleet, with what [Review] needs to know of how its file was written.
type Inventory struct {
	// File is the path or name that the caller gave.
	File  string
	Fleet orchestration.Fleet

	// headings has, by key, the labels that were not plainly meant as labels.
	headings map[string]string
	// passedOver is the keys of nested values that no field named.
	passedOver []string
}

// LoadInventory is [LoadFleet] for a file whose columns or keys have other names.
// The fields say where it has what. With any of them, the list may be the only
// list in an object, and nested values that no field names are passed over.
func LoadInventory(path string, fields ...Field) (*Inventory, error) {
	return fleetFormat(fields).load(path)
}

// ReadInventory is [LoadInventory] for text that is not in a file.
func ReadInventory(name string, r io.Reader, fields ...Field) (*Inventory, error) {
	return fleetFormat(fields).read(name, r)
}

func fleetFormat(fields []Field) format[*Inventory] {
	fields = slices.Clone(fields)
	return format[*Inventory]{
		limit: maxFleetSize,
		parse: func(name string, text []byte) (*Inventory, error) { return parseFleet(name, text, fields) },
		streamer: func(name string, head []byte) func(io.Reader) (*Inventory, error) {
			return fleetStreamer(name, head, fields)
		},
	}
}

func parseFleet(name string, text []byte, fields []Field) (*Inventory, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errEmpty()
	}
	b, err := newFleetBuilder(name, fields)
	if err != nil {
		return nil, err
	}
	// A table is overwritten as it is read, so this comes first.
	iniFault := checkNotINI(name, text[:min(len(text), headSize)])
	switch syntaxOf(name, text) {
	case jsonSyntax:
		b.readJSON(text)
	case yamlSyntax:
		b.readYAML(text)
	default:
		b.readTable(text)
	}
	if len(b.faults) > 0 && len(b.fleet) == 0 && iniFault != nil {
		return nil, iniFault
	}
	return b.inventory()
}

// fleetStreamer returns a parser if the head is that of a list in an object. Tools
// write those, and most of such a listing is of no use, so it is never held whole.
func fleetStreamer(name string, head []byte, fields []Field) func(io.Reader) (*Inventory, error) {
	head, err := io.ReadAll(charset.NewReader(bytes.NewReader(head)))
	if err != nil || !utf8.Valid(head[:max(bytes.LastIndexAny(head, `:"`), 0)]) || bytes.IndexByte(head, 0) >= 0 {
		return nil
	}
	var read func(*fleetBuilder, io.Reader)
	switch syntax := syntaxOf(name, head); {
	case syntax == jsonSyntax && isOpenObject(head):
		read = (*fleetBuilder).streamJSON
	case syntax == yamlSyntax && beginsWithKey.Match(head):
		read = (*fleetBuilder).streamYAML
	default:
		return nil
	}
	return func(r io.Reader) (*Inventory, error) {
		b, err := newFleetBuilder(name, fields)
		if err != nil {
			return nil, err
		}
		read(b, charset.NewReader(r))
		return b.inventory()
	}
}

type syntax uint8

const (
	tableSyntax syntax = iota
	jsonSyntax
	yamlSyntax
)

var (
	// beginsWithKey is YAML that is an object, after any comments, "%YAML" and "---".
	beginsWithKey = regexp.MustCompile(`\A([ \t]*([#%].*|---)?\r?\n)*["']?\w[\w ./-]*["']?:\s`)
	// listUnderKey tells YAML from a table below a title such as "Exported: today".
	listUnderKey = regexp.MustCompile(`(?m)^["']?\w[\w ./-]*["']?:[ \t]*(\[\]\s*$|(#.*)?\r?\n(\s*#.*\n)*\s*-\s)|^apiVersion: `)
)

// syntaxOf goes by the content where the name does not settle it, since a pipe
// has no extension.
func syntaxOf(name string, text []byte) syntax {
	ext, first := extension(name), firstContent(text)
	starts := func(prefix string) bool { return bytes.HasPrefix(first, []byte(prefix)) }
	isYAML, isJSON := ext == ".yaml" || ext == ".yml", ext == ".json" || ext == ".jsonl" || ext == ".ndjson"
	head := text[:min(len(text), headSize)]
	switch {
	case ext == ".csv" || ext == ".tsv":
		return tableSyntax
	case starts("[") || starts("{"):
		if isJSON || looksLikeJSON(text) {
			return jsonSyntax
		}
		return yamlSyntax
	case isYAML || isItem(first) || starts("---") || starts("%YAML"):
		return yamlSyntax
	case isJSON:
		return jsonSyntax
	case beginsWithKey.Match(head) && listUnderKey.Match(head) && !hasHeader(head):
		return yamlSyntax
	}
	return tableSyntax
}

func hasHeader(text []byte) bool {
	_, err := findHeader(text, "")
	return err == nil
}

// firstContent returns the first line that is not blank or a comment, trimmed.
func firstContent(text []byte) []byte {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return line
		}
	}
	return nil
}

var iniSection = regexp.MustCompile(`(?m)^\[[A-Za-z_][\w.-]*(:vars|:children)?\][ \t]*([#;].*)?$`)

// checkNotINI explains a file that cannot be read because it is an Ansible inventory.
func checkNotINI(name string, text []byte) error {
	if extension(name) != ".ini" && !iniSection.Match(text) {
		return nil
	}
	return faultf(0, "this is an INI inventory, which only Ansible can read rightly; turn it into a list with: %s",
		`ansible-inventory -i FILE --list | jq '[.[].hosts[]?] | unique | map({id: .})'`)
}
