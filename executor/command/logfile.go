package command

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const (
	// maxLogSize bounds an operation's log file.
	maxLogSize = 1 << 20
	// logEndSize is how much of its beginning and of its end a full file keeps.
	logEndSize = maxLogSize / 4
)

// prepareLogDir makes the folder, and returns its absolute path once it is
// known to take files.
func prepareLogDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	probe, err := os.CreateTemp(dir, "")
	if err != nil {
		return "", err
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

var unsafeInName = regexp.MustCompile(`[^\w.~-]`)

// logName is an operation's ID, unless that cannot be a file's name.
func logName(operation string) string {
	name := unsafeInName.ReplaceAllString(operation, "_")
	name = name[:min(len(name), 200)]
	if name != operation {
		sum := sha256.Sum256([]byte(operation))
		name = fmt.Sprintf("%s-%x", name, sum[:8])
	}
	return name + ".log"
}

// logFile adds to an operation's log as the output comes, so the file can be
// followed, and a crash loses none of it. A full file loses its middle.
//
// Write never fails, since a full disk must not break off an upgrade. The first
// error ends the logging, and close reports it.
type logFile struct {
	file *os.File
	err  error
}

func openLog(dir, operation string) *logFile {
	file, err := os.OpenFile(filepath.Join(dir, logName(operation)), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return &logFile{file, err}
}

func (l *logFile) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, logEndSize) {
		if l.err == nil {
			l.err = l.add(part)
		}
	}
	return len(p), nil
}

func (l *logFile) add(p []byte) error {
	size, err := l.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size+int64(len(p)) > maxLogSize {
		end := make([]byte, logEndSize)
		if _, err := l.file.ReadAt(end, size-logEndSize); err != nil {
			return err
		}
		// By name, as Windows does not truncate through a handle that appends.
		if err := os.Truncate(l.file.Name(), logEndSize); err != nil {
			return err
		}
		p = slices.Concat([]byte(gap), end, p)
	}
	_, err = l.file.Write(p)
	return err
}

// close returns the words for the operation's message.
func (l *logFile) close() string {
	if err := cmp.Or(l.err, l.file.Close()); err != nil {
		return fmt.Sprintf("(the log is incomplete: %v)", err)
	}
	return fmt.Sprintf("(log: %s)", l.file.Name())
}
