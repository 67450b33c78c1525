package main

import (
	"io"
	"slices"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

type waveJSON struct {
	Name      string   `json:"name"`
	Opens     jsonTime `json:"opens"`
	Passes    jsonTime `json:"passes"`
	SoakUntil jsonTime `json:"soakUntil"`
}

func writeForecastJSON(w io.Writer, f orchestration.Forecast, problems window.Problems) error {
	warnings := make([]string, len(problems))
	for i, p := range problems {
		warnings[i] = p.Error()
	}
	waves := make([]waveJSON, len(f.Waves))
	for i, wave := range f.Waves {
		waves[i] = waveJSON{wave.Name, jsonTime(wave.Opens), jsonTime(wave.Passes), jsonTime(wave.SoakUntil)}
	}
	object := beginObject(w, struct {
		At       jsonTime             `json:"at"`
		Finish   jsonTime             `json:"finish"`
		Pause    *orchestration.Pause `json:"pause,omitempty"`
		Waves    []waveJSON           `json:"waves"`
		Warnings []string             `json:"warnings"`
	}{jsonTime(f.At), jsonTime(f.Finish), f.Pause, waves, warnings})
	addList(object, "operations", slices.Values(f.Operations), appendForecastOperation)
	addList(object, "unschedulable", slices.Values(f.Unschedulable), appendUnschedulable)
	return object.end()
}

// appendForecastOperation does without reflection, which would take as long as the forecast.
func appendForecastOperation(b []byte, op orchestration.ForecastOperation) []byte {
	b = appendJSONString(append(b, `{"runtime":`...), op.Runtime.ID)
	b = appendJSONString(append(b, `,"wave":`...), op.Wave)
	b = appendJSONString(append(b, `,"state":`...), string(op.State))
	return append(appendTimes(b, op.Start, op.End, op.Window), '}')
}

func appendUnschedulable(b []byte, u orchestration.Unschedulable) []byte {
	b = appendJSONString(append(b, `{"runtime":`...), u.Runtime.ID)
	b = appendJSONString(append(b, `,"wave":`...), u.Wave)
	b = appendJSONString(append(b, `,"code":`...), string(u.Wait.Code))
	b = appendJSONString(append(b, `,"reason":`...), u.Wait.Message)
	return append(b, '}')
}
