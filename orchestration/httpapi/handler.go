package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
)

// Config sets the handler up. Manager and Authorizer are required.
type Config struct {
	// Manager needs only a store: some other process may do the driving.
	Manager *orchestration.Manager
	// Authorizer is asked about every request.
	Authorizer Authorizer
	// TrustedOrigins are the sites, such as "https://console.example.com", whose
	// pages may write although a browser sends their requests across origins.
	// They still need the authorizer's consent, and CORS headers from your server.
	TrustedOrigins []string
	// Logger gets the cause of each 500. It is silent by default.
	Logger logr.Logger
	// Kyma suits Kyma's own client, which asks for failed operations only with its
	// first page. A list of operations whose filter has the state "failed" then
	// has all that it matches on page 1, whatever the page size.
	Kyma bool
	// FleetWrites turns on the writes that reach across orchestrations: POST /pause,
	// /resume, /repaired and /refresh. They have no orchestration's ID, so set it
	// only if the authorizer does not let a write through for lack of one.
	// Without it they are answered with 403.
	FleetWrites bool
}

// maxViews bounds the requests that hold a whole orchestration in memory at
// once, so that an eager dashboard cannot starve the manager beside it.
const maxViews = 2

type handler struct {
	manager     *orchestration.Manager
	authorizer  Authorizer
	logger      logr.Logger
	origins     *http.CrossOriginProtection
	views       *semaphore.Weighted
	rooms       rooms
	kyma        bool
	fleetWrites bool
}

// New returns the handler of all routes, or an error that names the field at fault.
func New(config Config) (http.Handler, error) {
	if config.Manager == nil {
		return nil, errors.New("httpapi: Config.Manager is required")
	}
	if f, isFunc := config.Authorizer.(AuthorizerFunc); config.Authorizer == nil || isFunc && f == nil {
		return nil, errors.New("httpapi: Config.Authorizer is required; to check nobody, say AllowEveryone()")
	}
	h := &handler{
		manager: config.Manager, authorizer: config.Authorizer, logger: config.Logger, kyma: config.Kyma,
		fleetWrites: config.FleetWrites,
		origins:     http.NewCrossOriginProtection(), views: semaphore.NewWeighted(maxViews),
		rooms: rooms{small: newRoom(roomForSmallBodies), large: newRoom(roomForLargeBodies)},
	}
	for _, origin := range config.TrustedOrigins {
		if err := h.origins.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("httpapi: Config.TrustedOrigins: %w", err)
		}
	}
	return h, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	// The route is noted in a copy, since the request belongs to the server.
	r = r.Clone(r.Context())
	reply, err := h.answer(w, r)
	if err == nil {
		err = send(w, reply)
	}
	if err != nil {
		h.sendError(w, r, err)
	}
}

// answer authorizes first, so that a stranger learns nothing, not even which routes there are.
func (h *handler) answer(w http.ResponseWriter, r *http.Request) (reply, error) {
	route, allowed := findRoute(r)
	if h.origins.Check(r) != nil {
		return reply{}, refuse(http.StatusForbidden, "a browser may not write from another origin")
	}
	caller, err := h.authorize(r)
	switch {
	case err != nil:
		return reply{}, err
	case route == nil && len(allowed) > 0:
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return reply{}, refuse(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(allowed, ", "))
	case route == nil:
		return reply{}, refuse(http.StatusNotFound, "there is no route %s", document.Quote(r.URL.Path))
	}
	query, err := readQuery(r, route, accessOf(r))
	if err != nil {
		return reply{}, err
	}
	r.Body = http.MaxBytesReader(w, r.Body, document.MaxSize)
	routed := &request{Request: r, id: r.PathValue("id"), query: query, caller: caller, reason: query.Get("reason"), rooms: h.rooms}
	defer func() {
		if routed.leaveRoom != nil {
			routed.leaveRoom()
		}
	}()
	return route.serve(h, routed)
}

// authorize returns the caller's name, or the refusal to answer with.
func (h *handler) authorize(r *http.Request) (string, error) {
	caller, err := h.authorizer.Authorize(r, accessOf(r))
	switch {
	case errors.Is(err, ErrUnauthenticated):
		return "", refuse(http.StatusUnauthorized, "%s", err)
	case errors.Is(err, ErrForbidden):
		return "", refuse(http.StatusForbidden, "%s", err)
	case err != nil:
		// Not wrapped: whatever it matches, it is no fault of the request.
		return "", errors.New("the authorizer failed: " + err.Error())
	}
	return caller, nil
}

func accessOf(r *http.Request) Access {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return Read
	}
	return Write
}
