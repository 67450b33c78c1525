package httpapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
	"github.com/drydock/drydock/storage/memory"
)

func TestLargeBodiesTakeTurnsAndSmallOnesPassThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		manager, err := orchestration.New(orchestration.Config{Store: memory.New()})
		require.NoError(t, err)
		api, err := httpapi.New(httpapi.Config{Manager: manager, Authorizer: httpapi.AllowEveryone()})
		require.NoError(t, err)
		// Only a strings.Reader gives the request a Content-Length.
		post := func(body io.Reader) chan *httptest.ResponseRecorder {
			answered := make(chan *httptest.ResponseRecorder, 1)
			go func() {
				w := httptest.NewRecorder()
				api.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/orchestrations", body))
				answered <- w
			}()
			synctest.Wait()
			return answered
		}
		small := "{" + everyone + "}"
		large := small + strings.Repeat(" ", 100_000)

		// A large body of unknown length takes all the room.
		rest, sender := io.Pipe()
		slow := post(io.MultiReader(strings.NewReader(large), rest))
		refused := post(strings.NewReader(large))
		assert.Equal(t, http.StatusAccepted, (<-post(strings.NewReader(small))).Code)
		assert.Equal(t, http.StatusAccepted, (<-post(io.MultiReader(strings.NewReader(small)))).Code)
		require.Empty(t, refused)

		busy := <-refused
		assert.Equal(t, http.StatusServiceUnavailable, busy.Code)
		assert.NotEmpty(t, busy.Header().Get("Retry-After"))
		checkExchange(t, "POST /orchestrations", large, answer{t, busy.Code, busy.Header(), busy.Body.String()})

		waiting := post(io.MultiReader(strings.NewReader(large)))
		require.Empty(t, waiting)
		oneTooMany := post(strings.NewReader(large))
		require.Len(t, oneTooMany, 1, "it does not wait behind a full backlog")
		assert.Equal(t, http.StatusServiceUnavailable, (<-oneTooMany).Code)
		sender.CloseWithError(io.ErrUnexpectedEOF)
		assert.Equal(t, http.StatusBadRequest, (<-slow).Code)
		assert.Equal(t, http.StatusAccepted, (<-waiting).Code)

		all, err := manager.List(t.Context(), orchestration.Query{})
		require.NoError(t, err)
		assert.Equal(t, 3, all.Total)
	})
}
