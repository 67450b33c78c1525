package command

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// excerptSize is how much of the output a message has. It leaves room for a
	// log file's name under the manager's 4 KiB, which would cut off the very end.
	excerptSize = 3 << 10
	// lineSize is where a line that never ends is broken.
	lineSize = 8 << 10

	// gap stands for the middle of output that is too long to keep.
	gap = "\n[… output left out …]\n"
)

// excerpt keeps the beginning and the end of what a program writes, in bounded
// memory. The cause of a failure may be at either: many programs clean up after it.
type excerpt struct {
	head, tail []byte
	dropped    bool // Some bytes between the two are gone.
}

func (e *excerpt) Write(p []byte) (int, error) {
	room := min(excerptSize-len(e.head), len(p))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, p[room:]...)
	if excess := len(e.tail) - excerptSize; excess > 0 {
		e.tail = e.tail[:copy(e.tail, e.tail[excess:])]
		e.dropped = true
	}
	return len(p), nil
}

// String returns the output as valid text. If that is too long it loses its
// middle, as whole lines if a line ends nearby.
func (e *excerpt) String() string {
	head, tail := validText(e.head), validText(e.tail)
	if !e.dropped {
		whole := strings.TrimSpace(validText(slices.Concat(e.head, e.tail)))
		if len(whole) <= excerptSize {
			return whole
		}
		head, tail = whole, whole
	}
	const half, nearby = excerptSize / 2, excerptSize / 8
	head = strings.ToValidUTF8(head[:min(half, len(head))], "")
	if i := strings.LastIndexByte(head, '\n'); i > half-nearby {
		head = head[:i]
	}
	tail = strings.ToValidUTF8(tail[max(len(tail)-half, 0):], "")
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < nearby {
		tail = tail[i+1:]
	}
	return strings.TrimSpace(head + gap + tail)
}

func validText(output []byte) string {
	const replacement = string(utf8.RuneError)
	return strings.NewReplacer("\x00", replacement, "\r\n", "\n").Replace(strings.ToValidUTF8(string(output), replacement))
}

// lineWriter passes output on a line at a time.
type lineWriter struct {
	forward func(line string)
	line    []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		w.line = append(w.line, part...)
		if part[len(part)-1] == '\n' || len(w.line) >= lineSize {
			w.flush()
		}
	}
	return len(p), nil
}

// flush passes on the line that has been begun, if there is one.
func (w *lineWriter) flush() {
	if len(w.line) > 0 {
		w.forward(strings.TrimRight(string(w.line), "\r\n"))
		w.line = w.line[:0]
	}
}
