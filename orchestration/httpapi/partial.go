package httpapi

import (
	"fmt"
	"net/http"

	"github.com/drydock/drydock/orchestration"
)

// partialJSON answers a control that was applied to every runtime but these.
type partialJSON struct {
	Error      string            `json:"error"`
	Refused    map[string]string `json:"refused"`
	Unfinished []string          `json:"unfinished"`
}

func partlyDone(value any) reply { return reply{status: http.StatusUnprocessableEntity, value: value} }

// presentPartial keeps what stopped the control for the log, as a store's error
// may name its host or its user.
func (h *handler) presentPartial(r *request, partial *orchestration.PartialError) partialJSON {
	message := fmt.Sprintf("it was done only in part: %d refused, %d unfinished", len(partial.Refused), len(partial.Unfinished))
	if len(partial.Unfinished) > 0 {
		message += "; the server's log says what stopped it"
		h.logger.Error(partial, "A control was done only in part", "route", r.Pattern, "orchestration", r.id)
	}
	return partialJSON{Error: message, Refused: partial.Refused, Unfinished: append([]string{}, partial.Unfinished...)}
}
