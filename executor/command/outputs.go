package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/charset"
	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/record"
)

const (
	// maxOutputsSize is the limit of [orchestration.Result.Outputs]. The manager would
	// refuse a larger answer whole, and with it the lines that do fit.
	maxOutputsSize = 64 << 10
	// maxOutputsFileSize leaves room for keys that are written again and again.
	maxOutputsFileSize = 1 << 20
)

// An outputsFile is where one run of the program writes its KEY=VALUE lines.
// The zero outputsFile is none.
type outputsFile struct{ path string }

// createOutputsFile makes the file in a folder of its own, since Linux does not
// let a command under sudo write to another user's file directly in /tmp.
func createOutputsFile() (outputsFile, error) {
	dir, err := os.MkdirTemp("", "drydock-")
	if err != nil {
		return outputsFile{}, err
	}
	f := outputsFile{path: filepath.Join(dir, "outputs")}
	if err := os.WriteFile(f.path, nil, 0o600); err != nil {
		f.remove()
		return outputsFile{}, err
	}
	return f, nil
}

func (f outputsFile) remove() {
	if f.path != "" {
		_ = os.RemoveAll(filepath.Dir(f.path)) // What is left in a temporary folder harms no operation.
	}
}

// read returns the outputs of the file's good lines, and the first fault. If the
// program was cut short, a last line with no end may be half written, and is left out.
func (f outputsFile) read(earlier map[string]string, cutShort bool) (map[string]string, error) {
	text, fault := f.text()
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if cutShort || fault != nil {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	outputs := newOutputSet(earlier)
	number := 0
	for line := range strings.Lines(text) {
		number++
		if err := outputs.addLine(line); err != nil && fault == nil {
			fault = fmt.Errorf("line %d: %w", number, err)
		}
	}
	if fault != nil {
		fault = fmt.Errorf("$%s: %w", outputVariable, fault)
	}
	return outputs.added, fault
}

// text returns the file's content. Of one that is too large, it returns the beginning beside the error.
func (f outputsFile) text() (string, error) {
	info, err := os.Stat(f.path)
	switch {
	case f.path == "" || errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("is no longer a file")
	case info.Size() == 0:
		return "", nil
	}
	file, err := os.Open(f.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// Windows PowerShell writes UTF-16, or UTF-8 with a byte-order mark.
	data, err := io.ReadAll(charset.NewReader(io.LimitReader(file, maxOutputsFileSize)))
	if info.Size() > maxOutputsFileSize {
		err = fmt.Errorf("has %d bytes, and outputs may take 64 KiB", info.Size())
	}
	return string(data), err
}

// An outputSet is an operation's outputs. It takes only those that can be
// stored, and that a later run can be given as variables.
type outputSet struct {
	byVariable map[string]output
	size       int
	// added are the outputs that came from lines. It is nil until one has.
	added map[string]string
}

type output struct{ key, value string }

func newOutputSet(earlier map[string]string) *outputSet {
	s := &outputSet{byVariable: map[string]output{}}
	for key, value := range earlier {
		s.byVariable[variableName(outputPrefix, key)] = output{key, value}
		s.size += len(key) + len(value)
	}
	return s
}

func (s *outputSet) addLine(line string) error {
	line = strings.TrimSuffix(line, "\n")
	line = strings.TrimLeft(line, "\ufeff \t") // Each piece that is appended may bring its own byte-order mark.
	if line == "" || line[0] == '#' {
		return nil
	}
	key, value, found := strings.Cut(line, "=")
	switch {
	case !utf8.ValidString(line) || hasNUL(line):
		return errors.New("is not text in UTF-8")
	case !found || key == "":
		return fmt.Errorf("want KEY=VALUE, not %s", document.Quote(line))
	}
	if trimmed := strings.TrimSpace(key); trimmed != key { // It was written as "key = value".
		key = trimmed
		value = strings.TrimSpace(value)
	}
	if err := record.CheckName(key); err != nil {
		return fmt.Errorf("the key %w", err)
	}
	return s.add(key, value)
}

func (s *outputSet) add(key, value string) error {
	variable := variableName(outputPrefix, key)
	before, taken := s.byVariable[variable]
	if taken && before.key != key && before.value != value {
		return collision("output", before.key, key, variable)
	}
	key = cmp.Or(before.key, key)
	size := s.size - len(before.key) - len(before.value) + len(key) + len(value)
	if size > maxOutputsSize {
		return fmt.Errorf("with %s the outputs would take %d bytes, and the limit is 64 KiB", document.Quote(key), size)
	}
	s.size = size
	s.byVariable[variable] = output{key, value}
	if s.added == nil {
		s.added = map[string]string{}
	}
	s.added[key] = value
	return nil
}

func hasNewKey(outputs, earlier map[string]string) bool {
	for key := range outputs {
		if _, known := earlier[key]; !known {
			return true
		}
	}
	return false
}
