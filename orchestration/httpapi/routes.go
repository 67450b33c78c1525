package httpapi

import (
	_ "embed"
	"net/http"
	"net/url"
	"strings"
)

// route is one entry of openapi.yaml.
type route struct {
	method, path string
	// query names the parameters that it reads.
	query []string
	serve func(*handler, *request) (reply, error)
}

var (
	paging    = []string{"page", "page_size", "state"}
	whatIf    = []string{"fail", "approvalDelay"}
	reason    = []string{"reason"}
	retryForm = []string{"operation-id", "runtime", "immediate", "reason"}
)

var routes = []route{
	{http.MethodPost, "/upgrade/kyma", reason, upgrade(kindKyma)},
	{http.MethodPost, "/upgrade/cluster", reason, upgrade(kindCluster)},
	{http.MethodGet, "/orchestrations", paging, (*handler).list},
	{http.MethodGet, "/orchestrations/{id}", nil, (*handler).status},
	{http.MethodGet, "/orchestrations/{id}/operations", paging, (*handler).operations},
	{http.MethodGet, "/orchestrations/{id}/operations/{operationID}", nil, (*handler).operation},
	{http.MethodPut, "/orchestrations/{id}/cancel", reason, (*handler).cancel},
	{http.MethodPost, "/orchestrations/{id}/retry", retryForm, (*handler).retry},

	{http.MethodPost, "/orchestrations", reason, (*handler).submit},
	{http.MethodPut, "/orchestrations/{id}", reason, (*handler).update},
	{http.MethodDelete, "/orchestrations/{id}", nil, (*handler).delete},
	{http.MethodPost, "/orchestrations/{id}/pause", reason, (*handler).pause},
	{http.MethodPost, "/orchestrations/{id}/resume", reason, (*handler).resume},
	{http.MethodPost, "/orchestrations/{id}/approve", reason, (*handler).approve},
	{http.MethodPost, "/orchestrations/{id}/insert", reason, (*handler).insert},
	{http.MethodPost, "/orchestrations/{id}/reschedule", reason, (*handler).reschedule},
	{http.MethodPost, "/orchestrations/{id}/skip", reason, (*handler).skip},
	{http.MethodPost, "/orchestrations/{id}/abandon", reason, (*handler).abandon},
	{http.MethodPost, "/orchestrations/{id}/drop-notices", reason, (*handler).dropNotices},
	{http.MethodGet, "/orchestrations/{id}/explain", []string{"runtime"}, (*handler).explain},
	{http.MethodGet, "/orchestrations/{id}/forecast", whatIf, (*handler).forecast},
	{http.MethodGet, "/orchestrations/{id}/timeline", whatIf, (*handler).timeline},
	{http.MethodGet, "/orchestrations/{id}/events", []string{"after", "limit"}, (*handler).events},

	{http.MethodGet, "/pause", nil, (*handler).storePause},
	{http.MethodPost, "/pause", reason, fleetWrite((*handler).pauseAll)},
	{http.MethodPost, "/resume", reason, fleetWrite((*handler).resumeAll)},
	{http.MethodGet, "/down", nil, (*handler).down},
	{http.MethodPost, "/repaired", reason, fleetWrite((*handler).repaired)},
	{http.MethodPost, "/refresh", reason, fleetWrite((*handler).refresh)},
	{http.MethodGet, "/operations", append([]string{"runtime"}, paging...), (*handler).history},
	{http.MethodGet, "/upcoming", []string{"runtime"}, (*handler).upcoming},
	{http.MethodGet, "/upcoming.ics", []string{"runtime"}, (*handler).upcomingCalendar},
	{http.MethodGet, "/openapi.yaml", nil, (*handler).describe},
}

//go:embed openapi.yaml
var openAPI []byte

func (*handler) describe(*request) (reply, error) {
	return reply{status: http.StatusOK, mediaType: "application/yaml", body: openAPI}, nil
}

// findRoute notes the route in the request. If there is none, it returns the
// methods that the path would take. [http.ServeMux] would not do: its errors
// are not JSON, and its redirects lose the prefix.
func findRoute(r *http.Request) (found *route, allowed []string) {
	r.Pattern = ""
	segments := pathSegments(r.URL)
	for i, candidate := range routes {
		values, ok := match(candidate.path, segments)
		switch {
		case !ok:
		case candidate.method == r.Method, candidate.method == http.MethodGet && r.Method == http.MethodHead:
			r.Pattern = candidate.method + " " + candidate.path
			r.SetPathValue("id", values["id"])
			r.SetPathValue("operationID", values["operationID"])
			return &routes[i], nil
		default:
			allowed = append(allowed, candidate.method)
		}
	}
	return nil, allowed
}

// pathSegments splits the path before it unescapes it, so that %2F stays inside an ID.
func pathSegments(u *url.URL) []string {
	path := u.EscapedPath()
	// EscapedPath forgets which slashes were escaped if anything else, such as "é", was not.
	if plain, err := url.PathUnescape(u.RawPath); err == nil && plain == u.Path {
		path = u.RawPath
	}
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // The whole path is known to unescape.
	}
	return segments
}

func match(path string, segments []string) (values map[string]string, ok bool) {
	if strings.Count(path, "/") != len(segments) {
		return nil, false
	}
	values = map[string]string{}
	for i, part := range strings.Split(path[1:], "/") {
		if part[0] == '{' && segments[i] != "" {
			values[strings.Trim(part, "{}")] = segments[i]
		} else if part != segments[i] {
			return nil, false
		}
	}
	return values, true
}
