package httpapi_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

func TestAnOperationShowsHowItWasRescheduled(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.start("/orchestrations", `{"id": "x", `+everyone+`}`)
	b.post("/orchestrations/x/reschedule", `{"runtimes": ["rt-000"], "notBefore": "2027-01-20T01:00:00+01:00"}`).is(http.StatusOK)
	b.post("/orchestrations/x/reschedule", `{"runtimes": ["rt-001"], "immediate": true}`).is(http.StatusOK)
	type when struct {
		NotBefore string
		Immediate bool
	}
	assert.Equal(t, []when{{NotBefore: "2027-01-20T00:00:00Z"}, {Immediate: true}}, as[page[when]](b.get("/orchestrations/x/operations")).Data)
}

func TestDroppingNoticesLetsAnOrchestrationBeDeleted(t *testing.T) {
	b := newBroker(t, fleet(1))
	owner, err := orchestration.New(orchestration.Config{
		Store: b.store, Resolver: fleet(1), Clock: b.clock,
		Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
			return orchestration.Result{}, errors.New("it must not start unannounced")
		}),
		Notifier: orchestration.NotifierFunc(func(context.Context, []orchestration.Notice) error { return errors.New("no such address") }),
	})
	require.NoError(t, err)
	b.post("/orchestrations", `{"id": "x", "notify": true, `+everyone+`}`).is(http.StatusAccepted)
	_, err = owner.Reconcile(t.Context(), "x")
	require.NoError(t, err)

	const body = `{"runtimes": ["rt-000"], "reason": "the tenant has left"}`
	b.post("/orchestrations/x/drop-notices", body).refuses(http.StatusConflict, "skip it first")
	b.do(http.MethodPut, "/orchestrations/x/cancel", "").is(http.StatusOK)
	b.do(http.MethodDelete, "/orchestrations/x", "").refuses(http.StatusConflict, "notices")
	assert.Empty(t, b.post("/orchestrations/x/drop-notices", body).is(http.StatusOK).field("undeliveredNotices"))
	b.do(http.MethodDelete, "/orchestrations/x", "").is(http.StatusNoContent)
}
