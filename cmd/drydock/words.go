package main

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/location"
)

// splitWords divides a command at spaces outside quotes. Nothing else is
// special, so a backslash or a dollar sign stays as typed.
func splitWords(text string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	inWord := false
	for _, r := range text + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, inWord = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	return words, nil
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// shellWord quotes text, so that a command that is pasted takes it as text.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// commandLine is a command for a person to paste, on the same store as cmd.
func commandLine(cmd *cobra.Command, verb string, args ...string) string {
	line := "drydock " + verb
	if store := givenStore(cmd); location.IsServer(store) {
		line += " --store URL"
	} else if store != "" {
		line += " --store " + shellWord(store)
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			line += " --"
			break
		}
	}
	for _, arg := range args {
		line += " " + shellWord(arg)
	}
	return line
}
