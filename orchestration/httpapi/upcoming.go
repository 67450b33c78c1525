package httpapi

import (
	"bytes"
	"net/http"
	"time"

	"github.com/drydock/drydock/orchestration/calendar"
)

func (h *handler) upcoming(r *request) (reply, error) {
	runtime, err := r.required("runtime")
	if err != nil {
		return reply{}, err
	}
	upcoming, err := h.manager.Upcoming(r.Context(), runtime)
	return ok(neverNull(upcoming)), err
}

func (h *handler) upcomingCalendar(r *request) (reply, error) {
	runtime, err := r.required("runtime")
	if err != nil {
		return reply{}, err
	}
	upcoming, err := h.manager.Upcoming(r.Context(), runtime)
	if err != nil {
		return reply{}, err
	}
	var file bytes.Buffer
	err = calendar.Write(&file, runtime, upcoming, time.Now())
	return reply{status: http.StatusOK, mediaType: calendar.MediaType, body: file.Bytes()}, err
}
