package config

import (
	"bytes"
	"unicode"

	"github.com/drydock/drydock/internal/charset"
)

const byteOrderMark = "\ufeff"

// cleanText undoes the ways of saving a file that do not show on a screen. It
// returns UTF-8 with "\n", with every line in its place. Values are as typed.
func cleanText(data []byte) ([]byte, error) {
	text, err := charset.ToUTF8(data)
	if err != nil {
		return nil, err
	}
	for _, r := range [][2]string{
		{"\r\r\n", "\n"}, // CRLF written through a stream that adds its own CR
		{"\r\n", "\n"}, {"\r", "\n"},
		{byteOrderMark, ""},
	} {
		if bytes.Contains(text, []byte(r[0])) {
			text = bytes.ReplaceAll(text, []byte(r[0]), []byte(r[1]))
		}
	}
	if i := bytes.IndexByte(text, 0); i >= 0 {
		return nil, faultf(charset.LineAt(text, i), "has a NUL byte, so the file is damaged or is not text")
	}
	text = bytes.TrimSuffix(text, []byte("\x1a")) // the end-of-file mark of DOS
	return unfence(plainLayout(text)), nil
}

// unfence drops the Markdown fence around text that was copied from a page.
func unfence(text []byte) []byte {
	const fence = "```"
	body := bytes.TrimLeftFunc(text, unicode.IsSpace)
	inner, closed := bytes.CutSuffix(bytes.TrimRightFunc(body, unicode.IsSpace), []byte("\n"+fence))
	opening := bytes.IndexByte(inner, '\n')
	if !closed || opening < 0 || !bytes.HasPrefix(inner, []byte(fence)) {
		return text
	}
	blankLines := bytes.Repeat([]byte{'\n'}, charset.LineAt(text, len(text)-len(body))-1)
	return append(append(blankLines, inner[opening:]...), '\n')
}
