package windowtest_test

import (
	"fmt"
	"log"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

// printer stands in for a test's *testing.T, and prints its failures.
type printer struct{ testing.TB }

func (printer) Helper()                           {}
func (printer) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func Example() {
	t := printer{}
	policy, err := window.ParsePolicy([]byte(`{
		"zone": "Europe/Berlin",
		"deny": "Dec 21..Jan 3",
		"rules": [{"name": "europe", "match": {"region": "^eu-"}, "allow": "Wed 02:00-07:30"}]
	}`))
	if err != nil {
		log.Fatal(err)
	}

	year := windowtest.Check{
		Policy:   policy,
		Runtimes: []window.Runtime{{ID: "eu-042", Labels: map[string]string{"region": "eu-west"}}},
		From:     time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC),
		To:       time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	year.OpenEvery(t, 2*time.Hour, 21*24*time.Hour)
	year.NeverOpenDuring(t, "Mon-Fri 08:00-18:00", time.Hour)
	// Output:
	// want never open during Mon-Fri 08:00-18:00 Europe/Berlin, but that fails for 1 of 1 runtimes:
	// 	runtime "eu-042" (rule "europe") may still be at work at 2027-01-06T07:00:00Z (Wed 08:00 CET): it closes at 2027-01-06T06:30:00Z (Wed 07:30 CET), and the margin is 1h
}
