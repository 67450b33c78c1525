package record_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

type score struct {
	record.Stamp
	Points map[string]float64 `json:"points"`
}

func newScore(points float64) *score { return &score{Points: map[string]float64{"ana": points}} }

// storedPoints commits the writes to an empty store, and returns the points of its records in key order.
func storedPoints(t *testing.T, w *record.Writes) (points []float64) {
	store := memory.New()
	require.NoError(t, w.Do(t.Context(), store))
	for stored, err := range record.Scan(t.Context(), store, storage.Query{}) {
		require.NoError(t, err)
		var s score
		require.NoError(t, record.Decode(stored, record.NewestFormat, &s))
		points = append(points, s.Points["ana"])
	}
	return points
}

func putEach(all []float64) *record.Writes {
	w := new(record.Writes)
	for _, encoded := range record.EncodeEach(all, func(points float64) record.Value { return newScore(points) }) {
		w.PutEncoded(record.Ordinal(w.Len()), 0, "", encoded)
	}
	return w
}

func TestValuesThatAreEncodedAheadKeepTheirOrderAndTheirErrors(t *testing.T) {
	all := make([]float64, 1000)
	for i := range all {
		all[i] = float64(i)
	}
	assert.Equal(t, all, storedPoints(t, putEach(all)))

	all[700] = math.NaN()
	err := putEach(all).Do(t.Context(), memory.New())
	assert.ErrorIs(t, err, storage.ErrInvalid)
	assert.ErrorContains(t, err, record.Ordinal(700))
}
