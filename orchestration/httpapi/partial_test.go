package httpapi_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

type partial struct {
	Refused     map[string]string
	Unfinished  []string
	RetryShoots []string
}

// beforeSecondCommit calls f in the midst of a control that takes two commits.
// Its error is that of every later commit.
func (b *broker) beforeSecondCommit(f func() error) {
	var commits int
	var err error
	b.store.BeforeCommit(func([]storage.Write) error {
		if commits++; commits == 2 {
			err = f()
		}
		return err
	})
}

func naming(t *testing.T, runtimes orchestration.Fleet) string {
	var ids []string
	for _, r := range runtimes {
		ids = append(ids, r.ID)
	}
	body, err := json.Marshal(map[string][]string{"runtimes": ids})
	require.NoError(t, err)
	return string(body)
}

func TestAControlThatIsOvertakenListsWhatWasRefused(t *testing.T) {
	runtimes := fleet(1002)
	b := newBroker(t, runtimes)
	b.start("/orchestrations", `{"id": "x", `+everyone+`}`)
	require.NoError(t, b.manager.Reschedule(t.Context(), "x", []string{"rt-999"}, orchestration.When{Immediate: true}))
	b.beforeSecondCommit(func() error {
		_, err := b.manager.Reconcile(t.Context(), "x")
		return err
	})

	got := as[partial](b.post("/orchestrations/x/skip", naming(t, runtimes)).is(http.StatusUnprocessableEntity))
	assert.Equal(t, partial{
		Refused:    map[string]string{"rt-999": `cannot skip runtime "rt-999": its operation is succeeded, not pending`},
		Unfinished: []string{},
	}, got)
	assert.Contains(t, b.get("/orchestrations/x").field("operationStats"), `"skipped":1001`)
}

func TestARetryThatTheStoreStopsTellsWhatWasDoneAndKeepsTheCauseForTheLog(t *testing.T) {
	runtimes := fleet(1002)
	b := newBroker(t, runtimes)
	for _, r := range runtimes {
		b.answers.Store(r.ID, errors.New("no"))
	}
	b.start("/orchestrations", `{"id": "x", "ignoreWindows": true, "parallel": 1002, `+everyone+`}`)
	b.beforeSecondCommit(func() error { return errors.Join(storage.ErrInvalid, errors.New("db.internal refuses")) })

	answer := b.retry("x", "").is(http.StatusUnprocessableEntity)
	got := as[partial](answer)
	assert.Len(t, got.RetryShoots, 1000)
	assert.Equal(t, []string{"rt-998", "rt-999"}, got.Unfinished)
	assert.NotContains(t, answer.body, "db.internal")
	assert.Contains(t, b.log.Load(), "db.internal")
}
