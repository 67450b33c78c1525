package httpapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

type events struct {
	Data []orchestration.Event
	Next int64
}

func TestEachControlIsRecordedWithWhoAskedAndWhy(t *testing.T) {
	b := newBroker(t, fleet(4))
	spec := func(parallel int) string {
		return fmt.Sprintf(`{"id": "x", "parallel": %d, "targets": {"include": [{"ids": ["rt-000", "rt-001", "rt-002"]}]},
			"waves": [{"name": "first", "size": 3}, {"name": "last", "approval": true, "optional": true}]}`, parallel)
	}
	control := func(name, body string) answer { return b.post("/orchestrations/x/"+name, body).is(http.StatusOK) }
	b.answers.Store("rt-002", orchestration.Poll(time.Hour))
	b.start("/orchestrations?reason=submit", spec(1))

	assert.JSONEq(t, `{"cause": "user", "message": "ops paused it: pause"}`, control("pause", `{"reason": "pause"}`).field("pause"))
	assert.Equal(t, `"in progress"`, control("resume?reason=resume", "").field("state"))
	assert.Contains(t, b.do(http.MethodPut, "/orchestrations/x?reason=update", spec(2)).is(http.StatusOK).field("spec"), `"parallel":2`)
	control("approve", `{"wave": "last", "reason": "approve"}`)
	control("insert?reason=insert", `{"include": [{"ids": ["rt-003"]}]}`)
	control("skip", `{"runtimes": ["rt-000"], "reason": "skip"}`)
	control("reschedule", `{"runtimes": ["rt-001"], "notBefore": "2027-01-20T00:00:00Z", "reason": "later"}`)
	control("reschedule", `{"runtimes": ["rt-002"], "immediate": true, "reason": "now"}`)
	b.drive("x")
	control("abandon", `{"runtimes": ["rt-002"], "reason": "abandon"}`)
	var states []string
	ops := b.operations("x", "")
	for _, op := range ops {
		states = append(states, op.State)
	}
	require.Equal(t, []string{"skipped", "pending", "failed", "pending"}, states)
	assert.Equal(t, time.Date(2027, 1, 23, 22, 0, 0, 0, time.UTC), ops[1].MaintenanceWindowBegin)
	b.retry("x", "reason=retry").is(http.StatusAccepted)
	b.do(http.MethodDelete, "/orchestrations/x", "").refuses(http.StatusConflict, "cancel it first")
	b.do(http.MethodPut, "/orchestrations/x/cancel?reason=cancel", "").is(http.StatusOK)

	var reasons []string
	for cursor := int64(0); ; {
		got := as[events](b.get(fmt.Sprint("/orchestrations/x/events?limit=3&after=", cursor)).is(http.StatusOK))
		for _, e := range got.Data {
			if cursor++; assert.Equal(t, cursor, e.Number) && e.Type == orchestration.ControlEvent {
				assert.Equal(t, "ops", e.By)
				reasons = append(reasons, e.Reason)
			}
		}
		if require.Equal(t, cursor, got.Next); len(got.Data) == 0 {
			break
		}
	}
	assert.Equal(t, []string{"submit", "pause", "resume", "update", "approve", "insert", "skip", "later", "now", "abandon", "retry", "cancel"}, reasons)

	b.do(http.MethodDelete, "/orchestrations/x", "").is(http.StatusNoContent)
	b.get("/orchestrations/x").is(http.StatusNotFound)
}

func TestABudgetsPauseMustBeAcceptedByName(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.answers.Store("rt-000", errors.New("no"))
	b.start("/orchestrations", `{"id": "x", "ignoreWindows": true, "maxFailures": 0, `+everyone+`}`)
	b.post("/orchestrations/x/resume", "").refuses(http.StatusConflict, `accept the cause "budget"`)
	b.post("/orchestrations/x/resume", `{"accept": true}`).refuses(http.StatusBadRequest, "there is no cause")
	assert.Equal(t, `"in progress"`, b.post("/orchestrations/x/resume", `{"accept": "budget"}`).field("state"))
}

func TestABadControlIsRefused(t *testing.T) {
	b := newBroker(t, fleet(2))
	spec := `{"id": "x", ` + everyone + `}`
	b.start("/orchestrations", spec)
	b.post("/orchestrations", spec).is(http.StatusAccepted)
	b.start("/orchestrations", `{"id": "done", "dryRun": true, `+everyone+`}`)
	for _, c := range []struct {
		method, path, body string
		status             int
		saying             string
	}{
		{"POST", "", `{"id": "x", "parallel": 2, ` + everyone + `}`, 409, "parallel"},
		{"POST", "", `{"parallel": 0, ` + everyone + `}`, 400, "parallel"},
		{"POST", "", `{"parallels": 1, ` + everyone + `}`, 400, `did you mean "parallel"`},
		{"POST", "?dryRun=true", spec, 400, `unknown query parameter "dryRun"`},
		{"PUT", "/x", `{"dryRun": true, ` + everyone + `}`, 409, "dryRun"},
		{"PUT", "/done", spec, 400, "the path names"},
		{"PUT", "/done/cancel", "", 409, "succeeded"},
		{"POST", "/done/pause", "", 409, "succeeded"},
		{"POST", "/x/pause", `{"until": "noon"}`, 400, "until"},
		{"POST", "/x/approve", "", 400, "name the wave"},
		{"POST", "/x/approve", `{"wave": "w"}`, 404, `"w"`},
		{"POST", "/x/insert", `{}`, 400, "include"},
		{"POST", "/x/insert", `[`, 400, "not valid JSON"},
		{"POST", "/x/skip", `{"runtimes": []}`, 400, "at least one"},
		{"POST", "/x/skip", `{"runtimes": ["rt-000", "nobody"]}`, 404, "nobody"},
		{"POST", "/x/abandon", `{"runtimes": ["rt-000"]}`, 409, "pending"},
		{"POST", "/x/reschedule", `{"runtimes": ["rt-000"]}`, 400, "either"},
		{"POST", "/x/reschedule", `{"runtimes": ["rt-000"], "notBefore": "20.1."}`, 400, "notBefore"},
		{"GET", "?page=0", "", 400, "page:"},
		{"GET", "?page=9223372036854775807", "", 400, "page:"},
		{"GET", "?page=1&page=2", "", 400, "2 times"},
		{"GET", "?page=%zz", "", 400, "cannot be read"},
		{"GET", "/x/operations?page_size=101", "", 400, "from 1 to 100"},
		{"GET", "/x/operations?state=faild", "", 400, `did you mean "failed"`},
		{"GET", "/x/operations/nothing", "", 404, "no operation"},
		{"GET", "/x/events?after=-1", "", 400, "after"},
		{"GET", "/x/explain", "", 400, `"runtime" is required`},
		{"GET", "/x/explain?runtime=nobody", "", 404, "nobody"},
		{"GET", "/x/forecast", "", 400, "estimate"},
		{"GET", "/x/timeline?approvalDelay=long", "", 400, "approvalDelay"},
	} {
		t.Log(c.method, c.path)
		b.do(c.method, "/orchestrations"+c.path, c.body).refuses(c.status, c.saying)
	}
}

func TestExplainForecastAndTimeline(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.start("/orchestrations", `{"id": "x", "estimate": "1h", `+everyone+`}`)

	wait := b.get("/orchestrations/x/explain?runtime=rt-001").is(http.StatusOK)
	assert.Equal(t, []string{`"window"`, `"2027-01-09T22:00:00Z"`}, []string{wait.field("code"), wait.field("until")})

	const night = `"wave": "", "window": {"begin": "2027-01-09T22:00:00Z", "end": "2027-01-10T04:00:00Z"}`
	assert.JSONEq(t, `{"at": "2027-01-04T12:00:00Z", "finish": "2027-01-10T00:00:00Z", "unschedulable": [], "operations": [
		{"runtime": "rt-000", "start": "2027-01-09T22:00:00Z", "end": "2027-01-09T23:00:00Z", "state": "succeeded", "forced": false, `+night+`},
		{"runtime": "rt-001", "start": "2027-01-09T23:00:00Z", "end": "2027-01-10T00:00:00Z", "state": "failed", "forced": false, `+night+`}]}`,
		b.get("/orchestrations/x/forecast?fail=rt-001&approvalDelay=1d").body)

	b.start("/orchestrations", `{"id": "long", "estimate": "7h", `+everyone+`}`)
	never := b.get("/orchestrations/long/forecast").is(http.StatusOK)
	assert.Equal(t, "null", never.field("finish"))
	assert.Contains(t, never.field("unschedulable"), `{"runtime":"rt-001","code":"no-window"`)

	timeline := b.get("/orchestrations/x/timeline").is(http.StatusOK)
	assert.Contains(t, timeline.body, "rt-001")
	assert.Contains(t, timeline.header.Get("Content-Security-Policy"), "default-src 'none'")
}

func TestARuntimesOperationsAcrossOrchestrations(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.answers.Store("rt-000", errors.New("no"))
	first := b.start("/upgrade/kyma", upgradeAll)
	b.answers.Clear()
	b.clock.Set(monday.Add(time.Hour))
	second := b.start("/upgrade/cluster", upgradeAll)
	history := func(query string) (ids []string, total int) {
		p := as[page[kymaOperation]](b.get("/operations?runtime=rt-000" + query).is(http.StatusOK))
		for _, op := range p.Data {
			ids = append(ids, op.OrchestrationID)
		}
		return ids, p.TotalCount
	}
	assert.Equal(t, fmt.Sprint([]string{first, second}, 2), fmt.Sprint(history("")))
	assert.Equal(t, fmt.Sprint([]string{second}, 2), fmt.Sprint(history("&page=2&page_size=1")))
	assert.Equal(t, fmt.Sprint([]string{first}, 1), fmt.Sprint(history("&state=failed")))
	assert.Equal(t, "[] 2", fmt.Sprint(history("&page=9")))
	b.get("/operations").refuses(http.StatusBadRequest, `"runtime" is required`)
}

func TestAnyIDWorksInAPath(t *testing.T) {
	for _, id := range []string{"team/a b%", "x/operations", "a//b/../c/", "%2F", "50%", "é?#+&", "<b>", ".."} {
		b := newBroker(t, orchestration.Fleet{{ID: id}})
		b.answers.Store(id, errors.New("no"))
		require.Equal(t, id, b.start("/orchestrations", fmt.Sprintf(`{"id": %q, %s}`, id, everyone)))
		escaped := url.PathEscape(id)
		if id == ".." {
			escaped = "%2E%2E"
		}
		assert.Equal(t, id, b.status(escaped).OrchestrationID)
		op := b.operations(escaped, "")[0]
		assert.Equal(t, op, as[kymaOperation](b.get("/orchestrations/"+escaped+"/operations/"+op.OperationID)))
		assert.Equal(t, `"failed"`, b.get("/orchestrations/"+escaped+"/explain?runtime="+url.QueryEscape(id)).field("code"))
		assert.NotContains(t, b.get("/orchestrations/"+escaped+"/timeline").is(http.StatusOK).body, "<title><b>")
		assert.Equal(t, []string{id}, as[kymaRetry](b.retry(escaped, "operation-id="+op.OperationID)).RetryShoots)
		b.do(http.MethodPut, "/orchestrations/"+escaped+"/cancel", "").is(http.StatusOK)
	}
}
