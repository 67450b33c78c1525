package timeline_test

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/window"
)

func Example() {
	ctx := context.Background()
	saturdays := []window.Window{window.MustParse("Sat 22:00-23:00 UTC")}
	fleet := orchestration.Fleet{{ID: "db-1", Windows: saturdays}, {ID: "db-2", Windows: saturdays}}
	spec := orchestration.Spec{ID: "postgres-17", Targets: orchestration.All(), Estimate: 45 * time.Minute}

	view, err := orchestration.Preview(spec, fleet, nil, time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	if err != nil {
		log.Fatal(err)
	}
	var page strings.Builder // or a file, or an http.ResponseWriter
	if err := timeline.Write(ctx, &page, view, timeline.Options{}); err != nil {
		log.Fatal(err)
	}

	fmt.Println(regexp.MustCompile(`<title>.*</title>`).FindString(page.String()))
	// Output: <title>postgres-17: Finishes Sat 16 Jan 2027, 22:45 UTC</title>
}
