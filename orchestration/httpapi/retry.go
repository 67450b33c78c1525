package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
)

const formType = "application/x-www-form-urlencoded"

type retryJSON struct {
	ID      string   `json:"orchestrationID"`
	Shoots  []string `json:"retryShoots"`
	Old     []string `json:"oldOperations"`
	Invalid []string `json:"invalidOperations"`
	Message string   `json:"msg"`
}

// partialRetryJSON has what a retry did beside what it did not.
type partialRetryJSON struct {
	partialJSON
	retryJSON
}

func (h *handler) retry(r *request) (reply, error) {
	request, err := r.retryRequest()
	if err != nil {
		return reply{}, err
	}
	result, err := h.manager.Retry(r.Context(), r.id, request, r.asked()...)
	out := retryJSON{ID: r.id, Shoots: []string{}, Old: []string{}, Invalid: append([]string{}, result.Invalid...)}
	for _, op := range result.Retried {
		out.Shoots = append(out.Shoots, cmp.Or(label.Value(op.Runtime.Labels, labelShoot), op.Runtime.ID))
	}
	for _, op := range result.Refused {
		out.Old = append(out.Old, op.ID)
	}
	out.Message = fmt.Sprintf("%d queued for a retry", len(out.Shoots))
	if len(out.Old) > 0 {
		out.Message += fmt.Sprintf("; %d refused, as a later orchestration has since started there", len(out.Old))
	}
	if len(out.Invalid) > 0 {
		out.Message += fmt.Sprintf("; %d unknown, not failed or already retried", len(out.Invalid))
	}
	if partial, ok := errors.AsType[*orchestration.PartialError](err); ok {
		return partlyDone(partialRetryJSON{h.presentPartial(r, partial), out}), nil
	}
	return accepted(out), err
}

// retryRequest passes over nothing, in the form or the query: naming no
// operation means all of them, so a misspelt field would retry the lot.
func (r *request) retryRequest() (request orchestration.RetryRequest, err error) {
	if r.mediaType() != formType {
		return request, refuse(http.StatusUnsupportedMediaType, "a retry takes a form, with the Content-Type %s", formType)
	}
	data, err := r.body()
	if err != nil {
		return request, err
	}
	// Field by field, because url.ParseQuery stops at 10,000 and more can fail.
	for field := range strings.SplitSeq(strings.TrimSpace(string(data)), "&") {
		values, err := url.ParseQuery(field)
		if err != nil {
			return request, badRequest("the form cannot be read: %s", err)
		}
		if err := onlyKnown(values, "form field", retryForm); err != nil {
			return request, err
		}
		for name, value := range values {
			r.query[name] = append(r.query[name], value...)
		}
	}
	request.Operations, request.Runtimes, r.reason = r.query["operation-id"], r.query["runtime"], r.query.Get("reason")
	immediate, err := r.single("immediate")
	if err != nil {
		return request, err
	}
	if request.Immediate, err = strconv.ParseBool(cmp.Or(immediate, "false")); err != nil {
		return request, badRequest("immediate: %s is neither true nor false", document.Quote(immediate))
	}
	return request, nil
}
