package main

import (
	"bytes"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
)

func addHTMLFlag(cmd *cobra.Command, f *fileFlag) {
	addFileFlag(cmd, f, "html", "also write the timeline, as one web page", []string{"html"})
}

// writeTimeline touches the file only once the page is whole.
func writeTimeline(ctx context.Context, path fileFlag, view *orchestration.View, options timeline.Options) error {
	var page bytes.Buffer
	if err := timeline.Write(ctx, &page, view, options); err != nil {
		return err
	}
	return badInput(os.WriteFile(string(path), page.Bytes(), 0o666))
}
