package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

type waveJSON struct {
	Name      string   `json:"name"`
	Opens     jsonTime `json:"opens"`
	Passes    jsonTime `json:"passes"`
	SoakUntil jsonTime `json:"soakUntil"`
}

func (found *outlook) writeJSON(w io.Writer) error {
	if !found.isList {
		return writeForecastJSON(w, "", found.rollouts[0])
	}
	_, err := io.WriteString(w, "[\n")
	for i, r := range found.rollouts {
		if i > 0 {
			fmt.Fprintln(w, ",")
		}
		err = errors.Join(err, writeForecastJSON(w, r.ID, r))
	}
	fmt.Fprintln(w, "]")
	return err
}

// writeForecastJSON writes one object, which has an ID only as part of a list.
func writeForecastJSON(w io.Writer, id string, f rolloutForecast) error {
	warnings := make([]string, len(f.warnings))
	for i, p := range f.warnings {
		warnings[i] = p.Error()
	}
	waves := make([]waveJSON, len(f.Waves))
	for i, wave := range f.Waves {
		waves[i] = waveJSON{wave.Name, jsonTime(wave.Opens), jsonTime(wave.Passes), jsonTime(wave.SoakUntil)}
	}
	object := beginObject(w, struct {
		ID       string                `json:"id,omitempty"`
		At       jsonTime              `json:"at"`
		Finish   jsonTime              `json:"finish"`
		Pause    *orchestration.Pause  `json:"pause,omitempty"`
		Waves    []waveJSON            `json:"waves"`
		Warnings []string              `json:"warnings"`
		Skipped  []string              `json:"skipped,omitempty"`
		Advice   *orchestration.Advice `json:"advice,omitempty"`
	}{id, jsonTime(f.At), jsonTime(f.Finish), f.Pause, waves, warnings, f.Skipped, f.advice})
	addList(object, "operations", slices.Values(f.Operations), forecastOperationAsJSON)
	addList(object, "unschedulable", slices.Values(f.Unschedulable), unschedulableAsJSON)
	return object.end()
}

type forecastOperationJSON struct {
	Runtime string              `json:"runtime"`
	Wave    string              `json:"wave"`
	State   orchestration.State `json:"state"`
	timesJSON
	Forced bool `json:"forced"`
}

func forecastOperationAsJSON(op orchestration.ForecastOperation) forecastOperationJSON {
	return forecastOperationJSON{Runtime: op.Runtime.ID, Wave: op.Wave, State: op.State, timesJSON: timesOf(op.Start, op.End, op.Window), Forced: op.Forced}
}

type unschedulableJSON struct {
	Runtime string        `json:"runtime"`
	Wave    string        `json:"wave"`
	Code    strategy.Code `json:"code"`
	Reason  string        `json:"reason"`
}

func unschedulableAsJSON(u orchestration.Unschedulable) unschedulableJSON {
	return unschedulableJSON{Runtime: u.Runtime.ID, Wave: u.Wave, Code: u.Wait.Code, Reason: u.Wait.Message}
}
