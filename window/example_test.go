package window_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

func Example() {
	policy, err := window.NewPolicy(window.PolicySpec{
		Zone: "Europe/Berlin",
		Deny: []window.Window{window.MustParse("Dec 21..Jan 3")},
		Rules: []window.Rule{{
			Name:  "europe",
			Match: map[string]string{"region": "^eu-"},
			Allow: []window.Window{window.MustParse("Sat 22:00-04:00")},
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	clock := windowtest.NewClock(time.Date(2026, 12, 22, 9, 0, 0, 0, time.UTC))
	runtime := window.Runtime{ID: "eu-042", Labels: map[string]string{"region": "eu-west"}}

	span, rule, ok := window.NewCalculator(policy, clock).Next(runtime, 45*time.Minute)
	fmt.Println(span, rule, ok)
	// Output: 2027-01-09T21:00:00Z..2027-01-10T03:00:00Z europe true
}

func ExampleParse() {
	fmt.Println(window.Parse("saturday 10pm – 4:30 AM europe/berlin"))
	_, err := window.Parse("Saturdy 22:00-04:00")
	fmt.Println(err)
	// Output:
	// Sat 22:00-04:30 Europe/Berlin <nil>
	// unknown day "Saturdy" (did you mean "Sat"?)
}

func ExampleSchedule_Between() {
	nights := window.MustParse("Sat 22:00-04:00 Europe/Berlin")
	backup := window.MustParse("last day 23:00-01:00 Europe/Berlin")
	schedule := window.NewSchedule([]window.Window{nights}, []window.Window{backup})

	from := time.Date(2026, 10, 19, 0, 0, 0, 0, time.UTC)
	for span := range schedule.Between(from, from.AddDate(0, 0, 14)) {
		fmt.Println(span.Begin.In(schedule.Location()).Format("Mon Jan 2 15:04 MST"), span.End.Sub(span.Begin))
	}
	// Output:
	// Sat Oct 24 22:00 CEST 7h0m0s
	// Sat Oct 31 22:00 CET 1h0m0s
	// Sun Nov 1 01:00 CET 3h0m0s
}

func ExampleParsePolicy() {
	_, err := window.ParsePolicy([]byte(`{"zone": "CET", "rules": [{"alow": "Sat"}]}`))
	if problems, ok := errors.AsType[window.Problems](err); ok {
		for _, p := range problems {
			fmt.Printf("%s: %s\n", p.Place, p.Message)
		}
	}
	// Output:
	// zone: "CET" is an abbreviation, which does not say where or whether the clocks change: use a zone name such as Europe/Berlin
	// rules[0].alow: unknown key "alow" (did you mean "allow"?)
}

func ExamplePolicy_Lint() {
	policy, err := window.ParsePolicy([]byte(`{"default": "Sun 02:00-03:00 Europe/Berlin"}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, warning := range policy.Lint(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), window.LintOptions{}) {
		fmt.Println(warning)
	}
	// Output: default: "Sun 02:00-03:00 Europe/Berlin" does not occur on 2027-03-28, when the clocks in Europe/Berlin skip it: write "for" and a length to keep it
}
