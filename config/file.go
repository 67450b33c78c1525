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

// format is one of the kinds of file.
type format[T any] struct {
	limit int64
	// parse is given clean text, and may overwrite it.
	parse func(name string, text []byte) (T, error)
}

func (f format[T]) load(path string) (result T, err error) {
	data, err := f.slurpFile(path)
	if err != nil {
		return result, err
	}
	return f.decode(path, data)
}

func (f format[T]) read(name string, r io.Reader) (result T, err error) {
	data, err := f.slurp(name, r)
	if err != nil {
		return result, err
	}
	return f.decode(name, data)
}

func (f format[T]) decode(name string, data []byte) (T, error) {
	var none T
	text, err := cleanText(data)
	if err != nil {
		return none, inFile(name, err)
	}
	result, err := f.parse(name, text)
	if err != nil {
		return none, inFile(name, err)
	}
	return result, nil
}

func (f format[T]) slurpFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return f.slurp(path, file)
}

// slurp reads all of r. A file over the limit is refused unread, and a stream
// costs no more memory than the limit.
func (f format[T]) slurp(name string, r io.Reader) ([]byte, error) {
	size := int64(32 << 10)
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	var chunks [][]byte
	for total := int64(0); total <= f.limit && size <= f.limit; size = min(total, 4<<20) {
		chunk := make([]byte, size+1)
		n, err := fill(r, chunk)
		chunks, total = append(chunks, chunk[:n]), total+int64(n)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, fmt.Errorf("reading %s: %w", name, err)
		case err == nil || total > f.limit:
		case len(chunks) == 1:
			return chunks[0], nil
		default:
			return bytes.Join(chunks, nil), nil
		}
	}
	limit := fmt.Sprintf("%d MiB", f.limit>>20)
	if f.limit >= 1<<30 {
		limit = fmt.Sprintf("%d GiB", f.limit>>30)
	}
	return nil, inFile(name, faultf(0, "the file is larger than the limit of %s", limit))
}

// fill is [io.ReadFull], except that the io.ErrUnexpectedEOF of a broken
// download is not confused with the end of the text.
func fill(r io.Reader, chunk []byte) (n int, err error) {
	for n < len(chunk) && err == nil {
		var more int
		more, err = r.Read(chunk[n:])
		n += more
	}
	return n, err
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }
