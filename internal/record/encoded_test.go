package record_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

type score struct {
	record.Stamp
	player
	result
}

type player struct {
	Name string `json:"name,omitempty"`
	Team string `json:"team,omitempty"`
}

type result struct {
	Points float64 `json:"points,omitempty"`
}

func (s *score) NeedsFormat() record.Format {
	if s.Team != "" {
		return 2
	}
	return record.FirstFormat
}

func (s *score) joined() record.Encoded {
	return record.Join(s, record.NewPart(&s.player), record.NewPart(&s.result))
}

func TestAValueJoinedFromItsPartsIsEncodedAsItIsWhole(t *testing.T) {
	for _, s := range []score{
		{},
		{player: player{Name: `"}{<é`}},
		{result: result{Points: 3}},
		{player: player{Name: "ana", Team: "red"}, result: result{Points: 3}},
	} {
		joined := s.joined()
		assert.Equal(t, record.Prepare(&s), joined)
	}
}

func TestAPartThatCannotBeEncodedRefusesTheCommitByItsKey(t *testing.T) {
	var w record.Writes
	w.PutEncoded("first", 0, "", (&score{}).joined())
	w.PutEncoded("second", 0, "", (&score{result: result{Points: math.NaN()}}).joined())
	store := memory.New()
	err := w.Do(t.Context(), store)
	require.ErrorIs(t, err, storage.ErrInvalid)
	assert.ErrorContains(t, err, `record "second"`)
	_, err = store.Get(t.Context(), "first")
	assert.ErrorIs(t, err, storage.ErrNotFound)
}

type match struct {
	record.Stamp
	Ended  time.Time `json:"ended,omitzero"`
	Scores []entry   `json:"scores"`
}

type entry struct {
	player
	result
}

func (m *match) joined() record.Encoded {
	scores := record.NewList("scores", 0)
	for _, e := range m.Scores {
		scores.Add(record.NewPart(&e.player), record.NewPart(&e.result))
	}
	return record.Join(m, record.TimePart("ended", m.Ended), scores.Part())
}

func TestATimeAndAListAreEncodedAsTheyAreInTheWholeValue(t *testing.T) {
	noon := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	ana, three := player{Name: `"ana[`}, result{Points: 3}
	for _, m := range []match{
		{Scores: []entry{}},
		{Ended: noon, Scores: []entry{{}}},
		{Ended: noon.Add(345).In(time.FixedZone("", -9000)), Scores: []entry{{}, {player: ana}, {result: three}, {ana, three}, {}}},
	} {
		joined := m.joined()
		assert.Equal(t, record.Prepare(&m), joined)
	}
}

func TestATimeOrAListThatCannotBeEncodedRefusesTheCommit(t *testing.T) {
	for _, m := range []match{
		{Ended: time.Date(10_000, 1, 2, 12, 0, 0, 0, time.UTC)},
		{Scores: []entry{{}, {result: result{Points: math.NaN()}}, {}}},
	} {
		var w record.Writes
		w.PutEncoded("match", 0, "", m.joined())
		assert.ErrorIs(t, w.Do(t.Context(), memory.New()), storage.ErrInvalid)
	}
}
