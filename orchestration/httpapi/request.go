package httpapi

import (
	"errors"
	"maps"
	"math"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
)

// request is one that has been routed and authorized.
type request struct {
	*http.Request
	id             string
	query          url.Values
	caller, reason string

	rooms rooms
	// leaveRoom is set once the body has entered one.
	leaveRoom func()
}

// asked says who asked and why, for the event log.
func (r *request) asked() []orchestration.Option {
	return []orchestration.Option{orchestration.By(r.caller), orchestration.Because(r.reason)}
}

func readQuery(r *http.Request, route *route, access Access) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query cannot be read: %s", err)
	}
	// A write that passed over "?dryRun=true" would do what its sender meant to avoid.
	if access == Write {
		return query, onlyKnown(query, "query parameter", route.query)
	}
	return query, nil
}

func onlyKnown(values url.Values, what string, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return badRequest("unknown %s %s%s", what, document.Quote(name), document.Suggest(name, known...))
		}
	}
	return nil
}

// single returns a parameter that makes sense only once, or "".
func (r *request) single(name string) (string, error) {
	if n := len(r.query[name]); n > 1 {
		return "", badRequest("%s: is given %d times", name, n)
	}
	return r.query.Get(name), nil
}

func (r *request) required(name string) (string, error) {
	text, err := r.single(name)
	if err == nil && text == "" {
		err = badRequest("the query parameter %q is required", name)
	}
	return text, err
}

func (r *request) number(name string, fallback, least, most int) (int, error) {
	text, err := r.single(name)
	if err != nil || text == "" {
		return fallback, err
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, badRequest("%s: %s is not a whole number from %d to %d", name, document.Quote(text), least, most)
	}
	return n, nil
}

const maxPageSize = 100

func (r *request) page() (orchestration.Query, error) {
	size, sizeErr := r.number("page_size", maxPageSize, 1, maxPageSize)
	page, pageErr := r.number("page", 1, 1, math.MaxInt32/maxPageSize)
	q, errs := orchestration.Query{Offset: (page - 1) * size, Limit: size}, []error{sizeErr, pageErr}
	for _, state := range slices.Compact(slices.Sorted(slices.Values(r.query["state"]))) {
		if !slices.Contains(states, state) {
			errs = append(errs, badRequest("state: there is no state %s%s", document.Quote(state), document.Suggest(state, states...)))
		}
		q.States = append(q.States, orchestration.State(state))
	}
	return q, errors.Join(errs...)
}

var states = []string{
	string(orchestration.Pending), string(orchestration.InProgress), string(orchestration.Paused),
	string(orchestration.Retrying), string(orchestration.Canceling), string(orchestration.Canceled),
	string(orchestration.Succeeded), string(orchestration.Failed), string(orchestration.Skipped),
}

func (r *request) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType
}
