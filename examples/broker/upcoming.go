package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
)

// maintenancePage answers a tenant's "when is my maintenance?", for each database of its cluster.
type maintenancePage struct {
	// authorizer knows only the operator. A real broker would also let in the tenant itself.
	authorizer httpapi.Authorizer
	catalog    catalog
	manager    *orchestration.Manager
}

func (p maintenancePage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, err := p.authorizer.Authorize(r, httpapi.Read); err != nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "a valid token is required", http.StatusUnauthorized)
		return
	}
	byDatabase, err := p.upcoming(r.Context(), r.PathValue("tenant"))
	switch {
	case err != nil:
		slog.Error("The upcoming maintenance cannot be read", "error", err)
		http.Error(w, "the maintenance cannot be read just now", http.StatusServiceUnavailable)
	case len(byDatabase) == 0:
		http.Error(w, "there is no such tenant", http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(byDatabase) // It fails only if the client has gone.
	}
}

func (p maintenancePage) upcoming(ctx context.Context, tenant string) (map[string][]orchestration.UpcomingOperation, error) {
	databases, err := p.catalog.databasesOf(ctx, tenant)
	if err != nil {
		return nil, err
	}
	byDatabase := map[string][]orchestration.UpcomingOperation{}
	for _, id := range databases {
		if byDatabase[id], err = p.manager.Upcoming(ctx, id); err != nil {
			return nil, err
		}
	}
	return byDatabase, nil
}
