package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/drydock/drydock/orchestration"
)

const jsonType = "application/json"

// reply is whole before any of it is sent, so that a late error is still a clean one.
type reply struct {
	status int
	// value is sent as JSON. Without one, body is sent as mediaType.
	value     any
	mediaType string
	body      []byte
}

func ok(value any) reply       { return reply{status: http.StatusOK, value: value} }
func accepted(value any) reply { return reply{status: http.StatusAccepted, value: value} }

func send(w http.ResponseWriter, r reply) error {
	if r.value != nil {
		data, err := json.Marshal(r.value)
		if err != nil {
			return errors.New("encoding the answer: " + err.Error())
		}
		r.mediaType, r.body = jsonType, append(data, '\n')
	}
	if r.mediaType != "" {
		w.Header().Set("Content-Type", r.mediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // It fails only if the client has gone.
	return nil
}

// refusal is an error of the request, whose text is for its sender.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch {
	case errors.Is(err, orchestration.ErrUnreadable): // It may wrap the ErrInvalid of a stored spec.
		return http.StatusInternalServerError
	case errors.Is(err, orchestration.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, orchestration.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, orchestration.ErrConflict), errors.Is(err, orchestration.ErrState):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

// maxErrorSize keeps a body with a million faults from getting a million lines back.
const maxErrorSize = 8 << 10

func (h *handler) sendError(w http.ResponseWriter, r *http.Request, err error) {
	status, message := statusOf(err), err.Error()
	if status == http.StatusInternalServerError {
		if r.Context().Err() == nil {
			h.logger.Error(err, "A request failed", "route", r.Pattern, "orchestration", r.PathValue("id"))
		}
		message = "internal error; the server's log has the cause"
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="drydock"`)
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	if len(message) > maxErrorSize {
		message = strings.ToValidUTF8(message[:maxErrorSize], "") + "…"
	}
	_ = send(w, reply{status: status, value: map[string]string{"error": message}}) // Strings always encode.
}
