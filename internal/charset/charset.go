// Package charset turns the bytes of users' files into text. It is the one
// library package that uses golang.org/x/text.
package charset

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/drydock/drydock/internal/document"
)

const saveAsUTF8 = "save the file as UTF-8"

// NewReader decodes UTF-8 or UTF-16 that begins with a byte-order mark. It passes anything else on as it is.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, utf16.BOMOverride(transform.Nop))
}

// Composed joins accents to their letters.
func Composed(text string) string { return norm.NFC.String(text) }

// Decomposed parts accents from their letters.
func Decomposed(text string) string { return norm.NFD.String(text) }

// ToUTF8 decodes a whole file that is in UTF-8, UTF-16, UTF-32 or Windows-1252. Its error is a [document.Faults].
func ToUTF8(data []byte) ([]byte, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case starts("PK\x03\x04"), starts("\xd0\xcf\x11\xe0"):
		return nil, faultf(0, "this is a workbook or an archive, not text; export the sheet as CSV")
	case starts("\x1f\x8b"):
		return nil, faultf(0, "the file is compressed with gzip; unpack it first")
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return fromWide(data, "UTF-32", utf32.UTF32(utf32.BigEndian, utf32.UseBOM))
	case starts("\xff\xfe"), starts("\xfe\xff"), zeroAtEverySecond(data, 0):
		return fromWide(data, "UTF-16", utf16.UTF16(utf16.BigEndian, utf16.UseBOM))
	case zeroAtEverySecond(data, 1):
		return fromWide(data, "UTF-16", utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM))
	case utf8.Valid(data):
		return data, nil
	}
	return fromWindows1252(data)
}

// zeroAtEverySecond tells UTF-16 that has no byte-order mark by the zero halves
// of its ASCII characters.
func zeroAtEverySecond(data []byte, offset int) bool {
	pairs, ascii := min(len(data)/2, 256), 0
	for i := range pairs {
		if data[2*i+offset] == 0 && data[2*i+1-offset] != 0 {
			ascii++
		}
	}
	return ascii > pairs/2
}

func fromWide(data []byte, name string, enc encoding.Encoding) ([]byte, error) {
	text, err := enc.NewDecoder().Bytes(data)
	if err != nil {
		return nil, faultf(0, "is not valid %s: %v", name, err)
	}
	if i := bytes.IndexRune(text, utf8.RuneError); i >= 0 {
		return nil, faultf(LineAt(text, i), "is not valid %s, so the file is damaged or cut off", name)
	}
	return text, nil
}

// fromWindows1252 reads what is not UTF-8. Nearly any bytes are valid in this
// code page, so it first looks for signs of another.
func fromWindows1252(data []byte) ([]byte, error) {
	// Western words have few accents in a row; other scripts have nothing else.
	const longestRun = 3
	firstInvalid, hasUTF8, run := -1, false, 0
	for i := 0; i < len(data); i++ {
		if data[i] < utf8.RuneSelf || data[i] == 0xa0 {
			run = 0
		} else if run++; run > longestRun || charmap.Windows1252.DecodeByte(data[i]) == utf8.RuneError {
			return nil, faultf(LineAt(data, i), "the encoding is not UTF-8, UTF-16 or Windows-1252; %s", saveAsUTF8)
		}
		switch r, size := utf8.DecodeRune(data[i:]); {
		case size > 1 && r >= 0x700 && r < 0x800: // "ß" before a quote or space, which is no UTF-8 text
		case size > 1:
			hasUTF8, run, i = true, 0, i+size-1
		case r == utf8.RuneError && firstInvalid < 0:
			firstInvalid = i
		}
	}
	if bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(data, '\r') >= 0 {
		return nil, faultf(0, `the encoding is not UTF-8, and the line ends are those of "CSV (Macintosh)"; %s`, saveAsUTF8)
	}
	if hasUTF8 {
		return nil, faultf(LineAt(data, max(firstInvalid, 0)), "the encoding is not UTF-8 here, but is elsewhere in the file; %s", saveAsUTF8)
	}
	return charmap.Windows1252.NewDecoder().Bytes(data)
}

// LineAt returns the number of the line that an offset is in, from 1.
func LineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte{'\n'}) }

func faultf(line int, format string, args ...any) error {
	return document.Faults{{Line: line, Message: fmt.Sprintf(format, args...)}}
}
