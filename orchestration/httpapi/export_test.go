package httpapi

// Routes gives the query parameters that each route reads, by its method and path.
func Routes() map[string][]string {
	all := map[string][]string{}
	for _, r := range routes {
		all[r.method+" "+r.path] = r.query
	}
	return all
}
