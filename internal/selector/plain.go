package selector

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/label"
)

// loose is equal for two texts that differ by no more than a near miss does.
func loose(text string) string { return label.Key(plain(text)) }

// plain gives characters their usual width, and drops the spaces and full stops
// at the end.
func plain(text string) string {
	return strings.TrimRightFunc(usualWidth(text), func(r rune) bool { return unicode.IsSpace(r) || r == '.' || r == '。' })
}

// fullKana has the usual form of each half-width character from '｡' to 'ﾝ'.
var fullKana = []rune("。「」、・ヲァィゥェォャュョッーアイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワン")

// usualWidth narrows full-width ASCII and widens half-width katakana. The
// manager imports this package, and so it may not use golang.org/x/text/width.
func usualWidth(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	var out []rune
	for _, r := range text {
		last := len(out) - 1
		switch {
		case '！' <= r && r <= '～':
			out = append(out, r-'！'+'!')
		case r == '\u3000':
			out = append(out, ' ')
		case '｡' <= r && r <= 'ﾝ':
			out = append(out, fullKana[r-'｡'])
		// At half width a voicing mark stands apart. In Unicode, a voiced letter follows its plain one.
		case r == 'ﾞ' && last >= 0 && out[last] == 'ウ':
			out[last] = 'ヴ'
		case r == 'ﾞ' && last >= 0 && 'カ' <= out[last] && out[last] <= 'ホ':
			out[last]++
		case r == 'ﾟ' && last >= 0 && 'ハ' <= out[last] && out[last] <= 'ホ':
			out[last] += 2
		default:
			out = append(out, r)
		}
	}
	return string(out)
}
