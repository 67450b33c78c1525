package command

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	// tailSize leaves room under the manager's 4 KiB, which would cut off the very end.
	tailSize = 3 << 10
	// lineSize is where a line that never ends is broken.
	lineSize = 8 << 10
)

// output keeps the end of what a program writes, in bounded memory.
type output struct {
	forward func(line string) // may be nil

	tail []byte
	line []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.tail = append(o.tail, p...)
	if excess := len(o.tail) - 2*tailSize; excess > 0 {
		o.tail = o.tail[:copy(o.tail, o.tail[excess:])]
	}
	if o.forward != nil {
		for part := range bytes.Lines(p) {
			if o.line = append(o.line, part...); part[len(part)-1] == '\n' || len(o.line) >= lineSize {
				o.endLine()
			}
		}
	}
	return len(p), nil
}

func (o *output) endLine() {
	o.forward(strings.TrimRight(string(o.line), "\r\n"))
	o.line = o.line[:0]
}

// close returns the end of the output as valid text, from a line's beginning if one is near.
func (o *output) close() string {
	if len(o.line) > 0 {
		o.endLine()
	}
	const replacement = string(utf8.RuneError)
	text := strings.NewReplacer("\x00", replacement, "\r\n", "\n").Replace(strings.ToValidUTF8(string(o.tail), replacement))
	if text = strings.TrimSpace(text); len(text) <= tailSize {
		return text
	}
	text = strings.ToValidUTF8(text[len(text)-tailSize:], "")
	if i := strings.IndexByte(text, '\n'); i >= 0 && i < tailSize/4 {
		text = text[i:]
	}
	return "…" + text
}
