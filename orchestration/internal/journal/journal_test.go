package journal_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 345, time.UTC)

func TestEventsOfACommitThatAreMuchAlikeKeepWhatIsTheirOwn(t *testing.T) {
	events := []journal.Event{
		{Time: noon, Type: "operation", Runtime: "a", Attempt: 1, State: "failed", Message: "<no>"},
		{Time: noon, Type: "operation", Runtime: "b"},
		{Time: noon, Type: "operation", Runtime: `"c"`},
		{Time: noon, Type: "operation"},
		{Time: noon, Type: "operation", Runtime: "d", Attempt: 2},
		{Time: noon.Add(time.Nanosecond), Type: "operation", Runtime: "e", Attempt: 2},
		{Time: noon.Add(time.Nanosecond), Type: "control", By: "ana", Reason: "why not"},
		{Time: noon, Type: "info"},
	}
	store := memory.New()
	var w record.Writes
	assert.EqualValues(t, len(events), journal.Append(&w, "upgrade", 0, events))
	require.NoError(t, w.Do(t.Context(), store))
	read, err := journal.Read(t.Context(), store, "upgrade", 0, 10)
	require.NoError(t, err)
	assert.Equal(t, events, read)
}

func TestATimeThatCouldNotBeReadBackIsNotStored(t *testing.T) {
	var w record.Writes
	journal.Append(&w, "upgrade", 0, []journal.Event{{Time: noon.AddDate(9000, 0, 0), Type: "info"}})
	assert.ErrorIs(t, w.Do(t.Context(), memory.New()), storage.ErrInvalid)
}
