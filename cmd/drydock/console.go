package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-logr/logr"
	"golang.org/x/term"
)

// A console is standard error, shared by goroutines. On a terminal it keeps a
// footer below the lines that scroll by.
type console struct {
	// columns gives the terminal's width. It is nil elsewhere.
	columns func() int

	mu     sync.Mutex
	w      io.Writer
	footer []string
}

func newConsole(w io.Writer) *console {
	c := &console{w: w}
	// The old Windows console shows escape sequences as text, and sets neither variable.
	capable := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("TERM")+os.Getenv("WT_SESSION") != "")
	if f, ok := w.(*os.File); ok && capable && term.IsTerminal(int(f.Fd())) {
		c.columns = func() int {
			if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return c
}

func (c *console) live() bool { return c.columns != nil }

// print writes lines that are already safe.
func (c *console) print(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.draw(lines, c.footer)
}

func (c *console) log(text string) { c.print(logLine(time.Now(), text)) }

func (c *console) setFooter(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live() && !slices.Equal(lines, c.footer) {
		c.draw(nil, lines)
	}
}

// draw leaves the cursor at the footer's end. No line of that may wrap, or it
// could not be erased.
func (c *console) draw(lines, footer []string) {
	var text strings.Builder
	if n := len(c.footer); n > 0 {
		text.WriteString("\r" + strings.Repeat("\x1b[A", n-1) + "\x1b[J")
	}
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	for i, line := range footer {
		if i > 0 {
			text.WriteByte('\n')
		}
		text.WriteString(shorten(safe(line), c.columns()-3)) // with room for an echoed ^C
	}
	c.footer = footer
	if text.Len() > 0 {
		_, _ = io.WriteString(c.w, text.String()) // The rollout goes on if nobody is reading.
	}
}

// logSink puts a manager's log on a console, as sentences.
type logSink struct {
	out *console
	// hidden are keys: an entry that has one is left out.
	hidden []any
	// named begins each line with the orchestration that it is about.
	named  bool
	values []any
}

func (logSink) Init(logr.RuntimeInfo)          {}
func (logSink) Enabled(level int) bool         { return level == 0 }
func (s logSink) WithName(string) logr.LogSink { return s }

func (s logSink) WithValues(values ...any) logr.LogSink {
	s.values = slices.Concat(s.values, values)
	return s
}

func (s logSink) Info(_ int, message string, values ...any) { s.Error(nil, message, values...) }

func (s logSink) Error(err error, message string, values ...any) {
	first, size := utf8.DecodeRuneInString(message)
	message = string(unicode.ToLower(first)) + message[size:]
	for pair := range slices.Chunk(slices.Concat(s.values, values), 2) {
		switch key, value := pair[0], pair[len(pair)-1]; {
		case slices.Contains(s.hidden, key):
			return
		case key != "orchestration":
			message += fmt.Sprintf(" (%v: %v)", key, value)
		case s.named:
			message = fmt.Sprintf("%v: %s", value, message)
		}
	}
	if err != nil {
		message += ": " + err.Error()
	}
	s.out.log(message)
}
