package record_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// parcel needs format 2 only if it is fragile.
type parcel struct {
	record.Stamp
	Fragile bool `json:"fragile,omitempty"`
}

func (p *parcel) NeedsFormat() record.Format {
	if p.Fragile {
		return 2
	}
	return record.FirstFormat
}

func TestEachValueHasTheLowestFormatThatReadsIt(t *testing.T) {
	p := &parcel{Fragile: true}
	data, err := record.Encode(p)
	require.NoError(t, err)
	assert.JSONEq(t, `{"format": 2, "fragile": true}`, string(data))

	p.Fragile = false
	data, err = record.Encode(p)
	require.NoError(t, err)
	assert.JSONEq(t, `{"format": 1}`, string(data))
}

func TestDecodeTellsANewerFormatFromDamage(t *testing.T) {
	for value, want := range map[string]string{
		`{"format": 3}`:                   "upgrade",
		`{"fragile": "yes", "format": 3}`: "upgrade",
		`{"format": 2, "fragile": "yes"}`: "damaged",
		`{"fragile": true}`:               "damaged",
		`{"format": 1,`:                   "damaged",
	} {
		err := record.Decode(storage.Record{Key: "the-key", Value: []byte(value)}, 2, &parcel{})
		require.ErrorIs(t, err, record.ErrUnreadable, value)
		assert.ErrorContains(t, err, `"the-key"`)
		assert.ErrorContains(t, err, want, value)
		assert.Equal(t, want == "damaged", record.IsDamaged(err), value)
	}
}
