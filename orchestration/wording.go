package orchestration

import (
	"fmt"
	"time"
)

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func describeRuntimes(ids []string) string {
	if len(ids) == 1 {
		return "runtime " + ids[0]
	}
	return plural(len(ids), "runtime")
}

func describeKind(kind string) string {
	if kind == "" {
		return "the unnamed kind"
	}
	return fmt.Sprintf("the kind %q", kind)
}

func formatTime(t time.Time) string { return formatLocal(t.UTC()) }

func formatLocal(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("2006-01-02 15:04:05 MST")
	}
	return t.Format("2006-01-02 15:04 MST")
}
