package httpapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
)

// These are the answers as Kyma's clients decode them.
type (
	kymaStatus struct {
		OrchestrationID, Type, State, Description string
		CreatedAt, UpdatedAt                      time.Time
		OperationStats                            map[string]int
	}
	kymaOperation struct {
		OperationID, OrchestrationID, RuntimeID, GlobalAccountID, SubAccountID string
		ServicePlanID, ServicePlanName, ShootName, State, Description          string
		DryRun                                                                 bool
		MaintenanceWindowBegin, MaintenanceWindowEnd                           time.Time
	}
	kymaRetry struct {
		OrchestrationID, Msg                          string
		RetryShoots, OldOperations, InvalidOperations []string
	}
	page[T any] struct {
		Data              []T
		Count, TotalCount int
	}
)

// fetchAll pages as Kyma's clients do: until the counts add up to the total.
func fetchAll[T any](b *broker, path, filter string) (all []T) {
	for number := 1; ; number++ {
		p := as[page[T]](b.get(fmt.Sprintf("%s?page=%d&page_size=100%s", path, number, filter)).is(http.StatusOK))
		require.Len(b.t, p.Data, p.Count)
		if all = append(all, p.Data...); len(all) >= p.TotalCount {
			require.Len(b.t, all, p.TotalCount)
			return all
		}
		require.Equal(b.t, 100, p.Count, "a client would ask for ever")
	}
}

func (b *broker) operations(id, filter string) []kymaOperation {
	return fetchAll[kymaOperation](b, "/orchestrations/"+id+"/operations", filter)
}

func (b *broker) status(id string) kymaStatus {
	return as[kymaStatus](b.get("/orchestrations/" + id).is(http.StatusOK))
}

func (b *broker) retry(id, form string) answer {
	return b.do(http.MethodPost, "/orchestrations/"+id+"/retry", form, "Content-Type", formType)
}

func runtimeIDs(ops []kymaOperation) (ids []string) {
	for _, op := range ops {
		ids = append(ids, op.RuntimeID)
	}
	return ids
}

const (
	upgradeAll  = `{"targets": {"include": [{"target": "all"}]}}`
	upgradeBody = `{
		"targets": {"include": [{"target": "all"}], "exclude": [{"planName": "trial", "region": "^eu-"}]},
		"strategy": {"type": "parallel", "schedule": "immediate", "ScheduleTime": "0001-01-01T00:00:00Z",
			"maintenanceWindow": true, "parallel": {"workers": 40}},
		"dryRun": false, "notification": false,
		"kyma": {"version": "2.12.0"},
		"kubernetes": {"kubernetesVersion": "1.34.3", "machineImage": "gardenlinux", "machineImageVersion": "1592.4.0"},
		"retryoperation": {}}`
)

func TestKymasClientUpgradesPagesAndRetries(t *testing.T) {
	b := newBroker(t, fleet(500))
	for _, runtime := range []string{"rt-002", "rt-250", "rt-498"} {
		b.answers.Store(runtime, errors.New("the disk is full"))
	}
	id := b.start("/upgrade/kyma", upgradeBody)
	assert.JSONEq(t, upgradeBody, b.get("/orchestrations/"+id).field("parameters"))

	ops := b.operations(id, "")
	require.Len(t, ops, 250)
	assert.IsIncreasing(t, runtimeIDs(ops))
	saturday := time.Date(2027, 1, 9, 22, 0, 0, 0, time.UTC)
	assert.Equal(t, kymaOperation{
		OperationID: ops[1].OperationID, OrchestrationID: id, RuntimeID: "rt-002", GlobalAccountID: "ga-2", SubAccountID: "sa-2",
		ServicePlanID: "id-of-azure", ServicePlanName: "azure", ShootName: "shoot-2", State: "pending",
		MaintenanceWindowBegin: saturday, MaintenanceWindowEnd: saturday.Add(6 * time.Hour),
	}, ops[1])
	assert.Equal(t, ops[1], as[kymaOperation](b.get("/orchestrations/"+id+"/operations/"+ops[1].OperationID)))

	b.clock.Set(saturday)
	b.drive(id)
	assert.Equal(t, kymaStatus{
		OrchestrationID: id, Type: "upgradeKyma", State: "failed", Description: "Scheduled 250 operations", CreatedAt: monday, UpdatedAt: saturday,
		OperationStats: map[string]int{"pending": 0, "in progress": 0, "succeeded": 247, "failed": 3, "skipped": 0, "canceled": 0},
	}, b.status(id))
	assert.Len(t, b.operations(id, "&state=succeeded"), 247)
	assert.Len(t, b.operations(id, "&state=succeeded&state=failed&state=failed"), 250)
	assert.Empty(t, b.operations(id, "&state=in+progress&state=retrying"))
	failed := b.operations(id, "&state=failed")
	require.Equal(t, []string{"rt-002", "rt-250", "rt-498"}, runtimeIDs(failed))
	assert.Equal(t, "the disk is full", failed[0].Description)

	b.answers.Clear()
	b.clock.Set(monday.AddDate(0, 0, 7))
	form := "operation-id=" + failed[0].OperationID + "&operation-id=" + ops[0].OperationID + "&operation-id=nonsense"
	retried := as[kymaRetry](b.retry(id, form).is(http.StatusAccepted))
	assert.Equal(t, id, retried.OrchestrationID)
	assert.Equal(t, []string{"shoot-2"}, retried.RetryShoots)
	assert.ElementsMatch(t, []string{ops[0].OperationID, "nonsense"}, retried.InvalidOperations)
	assert.Equal(t, "retrying", b.status(id).State)

	assert.JSONEq(t, `{"orchestrationID": "`+id+`", "retryShoots": ["shoot-250", "shoot-498"], "oldOperations": [],
		"invalidOperations": [], "msg": "2 queued for a retry"}`, b.retry(id, "&immediate=true").is(http.StatusAccepted).body)
	b.drive(id)
	assert.Equal(t, []string{"rt-002"}, runtimeIDs(b.operations(id, "&state=pending")), "only the immediate ones ran outside the window")
	b.clock.Set(saturday.AddDate(0, 0, 7))
	b.drive(id)
	assert.Equal(t, "succeeded", b.status(id).State)
	assert.Equal(t, "Scheduled 250 operations, retried 3 operations", b.status(id).Description)
	assert.Equal(t, failed[0], as[kymaOperation](b.get("/orchestrations/"+id+"/operations/"+failed[0].OperationID)), "it stays as history")
}

func TestKymasClientListsAndCancelsOrchestrations(t *testing.T) {
	b := newBroker(t, fleet(1))
	assert.JSONEq(t, `{"data": [], "count": 0, "totalCount": 0}`, b.get("/orchestrations").body)
	var ids []string
	for i := range 205 {
		id := as[kymaStatus](b.post("/upgrade/cluster", upgradeAll).is(http.StatusAccepted)).OrchestrationID
		for range i % 2 * 2 {
			assert.JSONEq(t, `{"orchestrationID": "`+id+`"}`, b.do(http.MethodPut, "/orchestrations/"+id+"/cancel", "").is(http.StatusOK).body)
		}
		ids = append(ids, id)
	}
	all := fetchAll[kymaStatus](b, "/orchestrations", "")
	require.Len(t, all, 205)
	for i, o := range all {
		assert.Equal(t, []string{ids[i], "upgradeCluster"}, []string{o.OrchestrationID, o.Type})
	}
	assert.Len(t, fetchAll[kymaStatus](b, "/orchestrations", "&state=canceled"), 102)
	assert.Equal(t, all[:100], as[page[kymaStatus]](b.get("/orchestrations")).Data)
	assert.Equal(t, all[14:21], as[page[kymaStatus]](b.get("/orchestrations?page=3&page_size=7")).Data)
	assert.JSONEq(t, `{"data": [], "count": 0, "totalCount": 205}`, b.get("/orchestrations?page=4").body)
}

// listAsKyma lists operations as Kyma's client does: it leaves "failed" out of
// its filter after page 1, and asks until the counts add up to the total.
func (b *broker) listAsKyma(id string, states ...string) map[string]int {
	byState, count := map[string]int{}, 0
	for number := 1; ; number++ {
		query := url.Values{"page": {fmt.Sprint(number)}, "page_size": {"100"}, "state": states}
		p := as[page[kymaOperation]](b.get("/orchestrations/" + id + "/operations?" + query.Encode()).is(http.StatusOK))
		for _, op := range p.Data {
			byState[op.State]++
		}
		if count += p.Count; count >= p.TotalCount {
			return byState
		}
		require.NotZero(b.t, p.Count, "the client would ask for ever")
		states = slices.DeleteFunc(states, func(state string) bool { return state == "failed" })
	}
}

func TestFailedOperationsAreOnOnePageOnlyInTheModeForKyma(t *testing.T) {
	halfFailed := func(kyma bool) (b *broker, id string) {
		b = newBroker(t, fleet(260), func(c *httpapi.Config) { c.Kyma = kyma })
		for i := range 130 {
			b.answers.Store(fmt.Sprintf("rt-%03d", 2*i), errors.New("no"))
		}
		return b, b.start("/upgrade/kyma", upgradeAll)
	}

	b, id := halfFailed(true)
	assert.Equal(t, map[string]int{"failed": 130}, b.listAsKyma(id, "failed"))
	assert.Equal(t, map[string]int{"failed": 130, "succeeded": 130}, b.listAsKyma(id, "succeeded", "failed"))
	assert.Equal(t, map[string]int{"failed": 130, "succeeded": 130}, b.listAsKyma(id))
	assert.Equal(t, map[string]int{"succeeded": 130}, b.listAsKyma(id, "succeeded"))
	assert.Len(t, b.operations(id, "&state=failed"), 130, "a client that pages every state alike works too")
	assert.Equal(t, "100", b.get("/orchestrations/"+id+"/operations?state=succeeded").field("count"))
	assert.JSONEq(t, `{"data": [], "count": 0, "totalCount": 130}`, b.get("/orchestrations/"+id+"/operations?state=failed&page=2").body)

	b, id = halfFailed(false)
	assert.Equal(t, "100", b.get("/orchestrations/"+id+"/operations?state=failed").field("count"))
	assert.Len(t, b.operations(id, "&state=failed"), 130)
}

func TestAnExcludedIDIsSparedWhateverItsOtherFieldsSay(t *testing.T) {
	b := newBroker(t, fleet(4))
	for _, path := range []string{"/upgrade/kyma", "/upgrade/cluster"} {
		id := b.start(path, `{"targets": {"include": [{"target": "all"}], "exclude": [
			{"runtimeID": "rt-002", "planName": "gcp"}, {"runtimeID": "rt-003", "region": "^ap-"}, {"shoot": "shoot-0", "planName": "gcp"}]}}`)
		assert.Equal(t, []string{"rt-000", "rt-001"}, runtimeIDs(b.operations(id, "")), path)
	}
}

func TestAnIncludedIDThatItsOtherFieldsRuleOutGivesAWarning(t *testing.T) {
	b := newBroker(t, fleet(4))
	id := b.start("/upgrade/kyma", `{"targets": {"include": [
		{"runtimeID": "rt-000", "planName": "azure"}, {"runtimeID": "rt-002", "planName": "gcp"}]}}`)
	assert.Equal(t, []string{"rt-000"}, runtimeIDs(b.operations(id, "")))
	var warnings []string
	for _, event := range as[page[orchestration.Event]](b.get("/orchestrations/" + id + "/events")).Data {
		if event.Type == orchestration.WarningEvent {
			warnings = append(warnings, event.Message)
		}
	}
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `"rt-002"`)
}

func TestAnOperationHasWhatKymasCommandPrints(t *testing.T) {
	b := newBroker(t, fleet(1))
	operationOf := func(path, body string) answer {
		id := b.start(path, body)
		return b.get("/orchestrations/" + id + "/operations/" + b.operations(id, "")[0].OperationID)
	}
	op := operationOf("/upgrade/kyma", upgradeBody)
	assert.JSONEq(t, `{"version": "2.12.0"}`, op.field("kymaConfig"))
	assert.JSONEq(t, `{"kubernetesVersion": "1.34.3", "machineImage": "gardenlinux", "machineImageVersion": "1592.4.0"}`, op.field("clusterConfig"))

	op = operationOf("/upgrade/cluster", upgradeAll)
	for field, want := range map[string]string{"kymaConfig": "{}", "clusterConfig": "{}", "maintenanceWindowBegin": "null", "maintenanceWindowEnd": "null"} {
		assert.Equal(t, want, op.field(field), field)
	}
}

func TestAnOldRetryIsRefused(t *testing.T) {
	b := newBroker(t, orchestration.Fleet{{ID: "a"}, {ID: "b"}})
	b.answers.Store("a", errors.New("no"))
	b.answers.Store("b", errors.New("no"))
	old := b.start("/upgrade/kyma", upgradeAll)
	b.answers.Clear()
	b.start("/upgrade/kyma", `{"targets": {"include": [{"runtimeID": "a"}]}}`)

	retried := as[kymaRetry](b.retry(old, "").is(http.StatusAccepted))
	assert.Equal(t, []string{b.operations(old, "")[0].OperationID}, retried.OldOperations)
	assert.Equal(t, []string{"b"}, retried.RetryShoots, "it has no shoot's name")
}

func TestAMistakeInARetryNeverMeansAll(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.answers.Store("rt-000", errors.New("no"))
	b.answers.Store("rt-001", errors.New("no"))
	id := b.start("/upgrade/kyma", upgradeAll)
	path := "/orchestrations/" + id + "/retry"

	b.post(path, `{}`).refuses(http.StatusUnsupportedMediaType, "takes a form")
	b.do(http.MethodPost, path, "", "Content-Type", "").refuses(http.StatusUnsupportedMediaType, "takes a form")
	b.retry(id, "operation_id=x").refuses(http.StatusBadRequest, `did you mean "operation-id"`)
	b.retry(id, `{"operation-id": ["x"]}`).refuses(http.StatusBadRequest, "unknown form field")
	b.retry(id, "operation-id=%zz").refuses(http.StatusBadRequest, "cannot be read")
	b.retry(id, "immediate=soon").refuses(http.StatusBadRequest, "neither true nor false")
	assert.Equal(t, []string{""}, as[kymaRetry](b.retry(id, "operation-id=")).InvalidOperations)
	assert.Len(t, as[kymaRetry](b.retry(id, strings.Repeat("&operation-id=x", 10_001))).InvalidOperations, 10_001)
	assert.Equal(t, 2, b.status(id).OperationStats["failed"])

	byQuery := b.do(http.MethodPost, path+"?runtime=rt-001", "", "Content-Type", formType+"; charset=UTF-8")
	assert.Equal(t, []string{"shoot-1"}, as[kymaRetry](byQuery).RetryShoots)
}

func TestEveryFieldOfATargetMustHold(t *testing.T) {
	b := newBroker(t, fleet(6))
	for targets, want := range map[string]string{
		`{"globalAccount": "a-[01]$"}`:                   "0 1 3 4",
		`{"subAccount": "-5"}`:                           "5",
		`{"region": "west"}`:                             "1 3 5",
		`{"planName": "trial", "globalAccount": "ga-0"}`: "3",
		`{"target": "all", "planName": "azure"}`:         "0 2 4",
		`{"runtimeID": "rt-001"}, {"shoot": "shoot-2"}`:  "1 2",
		`{"instanceID": "in-4"}`:                         "4",
		`{"runtimeID": "rt-001", "planName": "azure"}`:   "",
		`{"planName": "tri"}, {"runtimeID": "rt-00."}`:   "",
		`{"shoot": "shoot"}, {"instanceID": "in-."}`:     "",
	} {
		sent := `{"include": [` + targets + `]}`
		id := b.start("/upgrade/cluster", `{"dryRun": true, "targets": `+sent+`}`)
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(runtimeIDs(b.operations(id, "")), " "), "rt-00", ""), targets)
		assert.JSONEq(t, sent, answer{t: t, body: b.get("/orchestrations/" + id).field("parameters")}.field("targets"))
	}
}

func TestAnUpgradeBecomesASpec(t *testing.T) {
	b := newBroker(t, nil)
	for fields, want := range map[string]string{
		`"strategy": {}`: `"parallel": 1, "ignoreWindows": true`,
		`"strategy": {"schedule": "now", "parallel": {"workers": 0}}`:               `"parallel": 1, "ignoreWindows": true`,
		`"strategy": {"schedule": "maintenanceWindow", "parallel": {"workers": 4}}`: `"parallel": 4`,
		`"strategy": {"schedule": "2027-02-01T01:00:00+01:00"}`:                     `"parallel": 1, "ignoreWindows": true, "start": "2027-02-01T00:00:00Z"`,
		`"strategy": {"schedule": "now", "ScheduleTime": "2024-05-06T07:08:09.1Z"}`: `"parallel": 1, "ignoreWindows": true`,
		`"dryRun": true, "notification": true`:                                      `"parallel": 1, "ignoreWindows": true, "dryRun": true, "notify": true`,
		`"kyma": {"version": ""}, "kubernetes": null`:                               `"parallel": 1, "ignoreWindows": true`,
		`"kyma": {"Version": "1.10", "channel": "fast"}`:                            `"parallel": 1, "ignoreWindows": true, "parameters": {"version": "1.10", "channel": "fast"}`,
	} {
		specOf := func(body string) (spec, parameters string) {
			id := as[kymaStatus](b.do(http.MethodPost, "/upgrade/kyma", body, "Content-Type", formType).is(http.StatusAccepted)).OrchestrationID
			status := b.get("/orchestrations/" + id)
			return strings.Replace(status.field("spec"), id, "x", 1), status.field("parameters")
		}
		spec, parameters := specOf(`{"targets": {"include": [{"target": "all", "region": ""}], "exclude": null}, ` + fields + `}`)
		assert.JSONEq(t, `{"id": "x", "kind": "upgradeKyma", `+everyone+`, `+want+`}`, spec, fields)
		again, _ := specOf(parameters)
		assert.JSONEq(t, spec, again, "what is given back means the same")
	}
}

func TestTheParametersShowTheDefaultVersionOnceItIsFixed(t *testing.T) {
	b := newBroker(t, fleet(1))
	assert.Contains(t, b.get("/orchestrations/"+b.start("/upgrade/kyma", upgradeAll)).field("parameters"), `"kyma":{"version":"2.0.0"}`)
}

func TestTargetsThatKymaCannotSayNeverLookWider(t *testing.T) {
	b := newBroker(t, nil)
	b.start("/orchestrations", `{"id": "x", "parallel": "5%", "targets": {"include": [{"ids": ["a", "b"], "labels": {"tier": "gold", "PLAN": "aws"}}]}}`)
	parameters := b.get("/orchestrations/x").field("parameters")
	assert.JSONEq(t, `{"include": [{"runtimeID": "a", "planName": "aws", "labels.tier": "gold"}, {"runtimeID": "b", "planName": "aws", "labels.tier": "gold"}]}`,
		answer{t: t, body: parameters}.field("targets"))
	b.post("/upgrade/kyma", parameters).refuses(http.StatusBadRequest, "labels.tier")
}

func TestABadUpgradeIsRefusedWithItsPlace(t *testing.T) {
	b := newBroker(t, nil)
	with := func(fields string) string { return upgradeAll[:len(upgradeAll)-1] + ", " + fields + "}" }
	for _, c := range [][2]string{
		{`{}`, "targets.include: is empty"},
		{`null`, "include: is empty"},
		{`{"targets": {"include": []}}`, "targets.include: is empty"},
		{`{"targets": {"include": [{"runtimeID": ""}]}}`, "targets.include[0]: is empty"},
		{`{"targets": {"include": [null]}}`, "targets.include[0]: is empty"},
		{`{"targets": {"include": [{"target": "some"}]}}`, `targets.include[0].target: must be "all"`},
		{`{"targets": {"include": [{"globalAccount": "("}]}}`, "targets.include[0].globalAccount: error parsing regexp"},
		{`{"targets": {"include": [{"runtimeID": "a\nb"}]}}`, "control character"},
		{`{"targets": {"include": [{"target": "all"}], "exlude": []}}`, `did you mean "exclude"`},
		{with(`"dry_run": true`), `did you mean "dryRun"`},
		{with(`"dryRun": true, "dryRun": false`), "repeated"},
		{with(`"strategy": {"type": "serial"}`), "strategy.type"},
		{with(`"strategy": {"schedule": "tomorrow"}`), "strategy.schedule"},
		{with(`"strategy": {"ScheduleTime": "2030-01-01T00:00:00Z"}`), "strategy.ScheduleTime"},
		{with(`"strategy": {"parallel": {"workers": -1}}`), "workers: -1 is negative"},
		{with(`"strategy": {"parallel": {"workers": 1.5}}`), "workers"},
		{with(`"kyma": {"version": "1"}, "kubernetes": {"version": "2"}`), "kubernetes.version"},
		{with(`"retryoperation": {"retryoperations": ["x"]}`), "retryoperation: must be empty"},
		{upgradeAll + upgradeAll, "not valid JSON"},
		{upgradeAll[:20], "not valid JSON"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "64"},
		{``, "empty"},
	} {
		b.post("/upgrade/kyma", c[0]).refuses(http.StatusBadRequest, c[1])
	}
}
