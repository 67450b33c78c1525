package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

const (
	maxDocumentSize = document.MaxSize
	maxFleetSize    = 1 << 30
)

// headSize is how much of a file is read before deciding whether to stream it.
const headSize = 1 << 20

// format is one of the kinds of file.
type format[T any] struct {
	limit int64
	// parse is given clean text, and may overwrite it.
	parse func(name string, text []byte) (T, error)
	// prepare may be nil. It is given the bytes before they are cleaned.
	prepare func(data []byte) []byte
	// streamer may be nil. It is given the head of a longer file, and returns a
	// parser if the file is to be read piece by piece.
	streamer func(name string, head []byte) func(io.Reader) (T, error)
}

func (f format[T]) load(path string) (result T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return f.read(path, file)
}

func (f format[T]) read(name string, r io.Reader) (T, error) {
	var none T
	in := &source{reader: r, left: f.limit, size: sizeOf(r)}
	if in.size > f.limit {
		return none, f.errTooLarge(name)
	}
	result, err := f.parseSource(name, in)
	switch {
	case in.left < 0:
		return none, f.errTooLarge(name)
	case in.err != nil:
		return none, fmt.Errorf("reading %s: %w", name, in.err)
	case err != nil:
		return none, inFile(name, err)
	}
	return result, nil
}

func (f format[T]) parseSource(name string, in *source) (none T, err error) {
	head, err := io.ReadAll(io.LimitReader(in, headSize))
	if err != nil {
		return none, err
	}
	if len(head) == headSize && f.streamer != nil {
		if parse := f.streamer(name, head); parse != nil {
			return parse(io.MultiReader(bytes.NewReader(head), in))
		}
	}
	data, err := in.readRest(head)
	if err != nil {
		return none, err
	}
	if f.prepare != nil {
		data = f.prepare(data)
	}
	text, err := cleanText(data)
	if err != nil {
		return none, err
	}
	return f.parse(name, text)
}

func (f format[T]) errTooLarge(name string) error {
	limit := fmt.Sprintf("%d MiB", f.limit>>20)
	if f.limit >= 1<<30 {
		limit = fmt.Sprintf("%d GiB", f.limit>>30)
	}
	return inFile(name, faultf(0, "the file is larger than the limit of %s", limit))
}

// source stops a reader at a limit, and remembers why it failed. A parser would
// report a broken download as a fault of the text.
type source struct {
	reader io.Reader
	size   int64 // of the whole, or 0 if it is not known
	left   int64 // below zero once the limit is passed
	err    error
}

var errPastLimit = errors.New("past the limit")

func (s *source) Read(p []byte) (int, error) {
	n, err := s.reader.Read(p[:min(int64(len(p)), s.left+1)])
	s.left -= int64(n)
	if s.left < 0 {
		return 0, errPastLimit
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// readRest returns the head with all that follows it.
func (s *source) readRest(head []byte) ([]byte, error) {
	switch {
	case len(head) < headSize:
		return head, nil
	case s.size == 0:
		return io.ReadAll(io.MultiReader(bytes.NewReader(head), s))
	}
	whole := bytes.NewBuffer(append(make([]byte, 0, s.size+bytes.MinRead), head...))
	_, err := whole.ReadFrom(s)
	return whole.Bytes(), err
}

func sizeOf(r io.Reader) int64 {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }
