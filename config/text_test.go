package config_test

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// read reads text as the kind of file that its name says, and returns the result as JSON.
func read(name, text string) (string, error) {
	var result any
	var err error
	switch r := strings.NewReader(text); name[0] {
	case 'p':
		result, err = config.ReadPolicy(name, r)
	case 'r':
		result, err = config.ReadRollout(name, r)
	default:
		result, err = config.ReadFleet(name, r)
	}
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(result)
	return string(data), err
}

func mustRead(t *testing.T, name, text string) string {
	t.Helper()
	result, err := read(name, text)
	require.NoError(t, err, text)
	return result
}

// refused checks that each text gives an error that has the words beside it.
func refused(t *testing.T, name string, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		_, err := read(name, c[0])
		if assert.ErrorIs(t, err, orchestration.ErrInvalid, "%.80q", c[0]) {
			assert.Contains(t, err.Error(), c[1], "%.80q", c[0])
		}
	}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(data)
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func in(enc encoding.Encoding) func(string) string {
	return func(text string) string {
		encoded, err := enc.NewEncoder().String(text)
		if err != nil {
			panic(err)
		}
		return encoded
	}
}

func TestEveryWayOfSavingGivesTheSameResult(t *testing.T) {
	ways := map[string]func(string) string{
		"byte-order mark":    in(unicode.UTF8BOM),
		"UTF-16LE":           in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":           in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"UTF-16LE, unmarked": in(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-16BE, unmarked": in(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"UTF-32":             in(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
		"Windows-1252":       in(charmap.Windows1252),
		"CRLF":               strings.NewReplacer("\n", "\r\n").Replace,
		"CR":                 strings.NewReplacer("\n", "\r").Replace,
		"no-break spaces":    strings.NewReplacer(" ", "\u00a0").Replace,
		"separate accents":   norm.NFD.String,
		"no last line end":   strings.TrimSpace,
		"a Markdown fence":   func(text string) string { return "\n```yaml\n" + text + "```\n" },
	}
	for name, text := range map[string]string{
		"policy.yaml":  strings.Replace(sample(t, "policy.yaml"), "retail peak", "Größe – „Spaß“", 1),
		"policy.json":  "{\n\"rules\": [{\"name\": \"été\", \"allow\": \"Sat\"}]\n}\n",
		"rollout.yaml": sample(t, "rollout.yaml"),
		"fleet.csv":    sample(t, "fleet.csv"),
		"fleet.yaml":   "- id: a\n  city: Zürich\n",
		"fleet.jsonl":  "{\"id\": \"a\", \"city\": \"Zürich\"}\n{\"id\": \"b\"}\n",
	} {
		want := mustRead(t, name, text)
		for way, save := range ways {
			got, err := read(name, save(text))
			assert.NoError(t, err, way)
			assert.Equal(t, want, got, "%s with %s", name, way)
		}
	}
}

func TestTextThatWouldBeMisreadIsRefused(t *testing.T) {
	refused(t, "fleet.csv", [][2]string{
		{"", "fleet.csv: the file is empty"},
		{"\ufeff \r\n", "the file is empty"},
		{"PK\x03\x04\x14\x00", "export the sheet as CSV"},
		{"\x1f\x8b\x08\x00", "gzip"},
		{"id\na\nb\x00\x00\x00", "fleet.csv:3: has a NUL byte"},
		{"id,city\na,Zürich\nb,Z\xfcrich\n", "fleet.csv:3: the encoding is not UTF-8 here"},
		{"\ufeffid,city\nb,Z\xfcrich\n", "fleet.csv:2: the encoding is not UTF-8 here"},
		{in(charmap.Windows1251)("id,city\na,Москва\n"), "fleet.csv:2: the encoding is not"},
		{in(japanese.ShiftJIS)("id,city\na,東京都\n"), "save the file as UTF-8"},
		{"\xff\xfei\x00d\x00\n\x00a", "fleet.csv:2: is not valid UTF-16"},
	})
}

func TestAFileThatCannotBeReadGivesTheSystemsError(t *testing.T) {
	_, err := config.LoadPolicy("nowhere.yaml")
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.NotErrorIs(t, err, orchestration.ErrInvalid)

	_, err = config.ReadFleet("download", io.MultiReader(strings.NewReader("id\na\n"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestSizesPastTheLimitAreRefused(t *testing.T) {
	stream := new(endless)
	_, err := config.ReadPolicy("pipe", stream)
	require.EqualError(t, err, "pipe: the file is larger than the limit of 16 MiB")
	assert.Less(t, stream.read, 21<<20)

	path := write(t, "fleet.csv", "id\n")
	require.NoError(t, os.Truncate(path, 1<<30+1))
	_, err = config.LoadFleet(path)
	invalid, ok := errors.AsType[*config.Error](err)
	require.True(t, ok)
	assert.Equal(t, &config.Error{File: path, Problems: window.Problems{{Severity: window.SeverityError, Message: "the file is larger than the limit of 1 GiB"}}}, invalid)
}
