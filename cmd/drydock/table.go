package main

import (
	"bufio"
	"io"
	"strings"
)

// table aligns rows in columns, and makes every cell safe.
type table struct {
	w    io.Writer
	rows [][]string
	// widths are those of the columns, in a terminal's cells.
	widths []int
}

func newTable(w io.Writer, header ...string) *table {
	t := &table{w: w}
	t.row(header...)
	return t
}

func (t *table) row(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = safe(cell)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], displayWidth(row[i]))
	}
	t.rows = append(t.rows, row)
}

// flush writes the table. No line ends in padding.
func (t *table) flush() error {
	const gutter = 2
	w := bufio.NewWriter(t.w)
	for _, row := range t.rows {
		padding := 0
		for i, cell := range row {
			if cell != "" {
				_, _ = w.WriteString(strings.Repeat(" ", padding) + cell)
				padding = 0
			}
			padding += t.widths[i] - displayWidth(cell) + gutter
		}
		_ = w.WriteByte('\n') // Flush reports any error.
	}
	return w.Flush()
}
