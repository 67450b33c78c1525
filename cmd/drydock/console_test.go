package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLinesScrollByAboveAFooterThatNeverWraps(t *testing.T) {
	const erase = "\r\x1b[A\x1b[J"
	var screen strings.Builder
	c := &console{w: &screen, columns: func() int { return 11 }}
	c.setFooter("12345678", "東京と大阪")
	c.print("a line")
	c.setFooter()
	assert.Equal(t, "12345678\n東京と…"+erase+"a line\n12345678\n東京と…"+erase, screen.String())
}
