package main

import (
	"bytes"
	"io"
	"os"

	"github.com/spf13/cobra"
)

func addHTMLFlag(cmd *cobra.Command, f *fileFlag) {
	addFileFlag(cmd, f, "html", "also write the timeline, as one web page", []string{"html"})
}

// writePage touches the file only once the page is whole.
func writePage(path fileFlag, draw func(io.Writer) error) error {
	var page bytes.Buffer
	if err := draw(&page); err != nil {
		return err
	}
	return badInput(os.WriteFile(string(path), page.Bytes(), 0o666))
}
