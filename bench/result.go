package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

type result struct {
	comparison
	ours, peer rates
}

// rates are pieces of work a second, one for each run.
type rates []float64

func (r rates) median() float64 {
	sorted := slices.Sorted(slices.Values(r))
	return (sorted[(len(r)-1)/2] + sorted[len(r)/2]) / 2
}

func (r rates) String() string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", r.median(), slices.Min(r), slices.Max(r))
}

func (r result) ratio() float64 { return r.ours.median() / r.peer.median() }

func (r result) verdict() string {
	switch {
	case r.ratio() >= r.goal:
		return "goal reached"
	case r.ratio() >= r.floor:
		return "floor reached"
	}
	return "BELOW THE FLOOR"
}

func writeTable(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "name\tours a second: median (range)\tpeer a second: median (range)\tratio\tfloor\tgoal\t")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2f\t%g\t%g\t%s\n", r.name, r.ours, r.peer, r.ratio(), r.floor, r.goal, r.verdict())
	}
	return table.Flush()
}

func writeJSON(out io.Writer, results []result) error {
	type row struct {
		Name  string  `json:"name"`
		Ours  float64 `json:"ours"`
		Peer  float64 `json:"peer"`
		Ratio float64 `json:"ratio"`
	}
	var rows []row
	for _, r := range results {
		rows = append(rows, row{r.name, r.ours.median(), r.peer.median(), r.ratio()})
	}
	return json.NewEncoder(out).Encode(rows)
}
