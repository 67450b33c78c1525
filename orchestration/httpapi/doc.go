// Package httpapi serves an [orchestration.Manager] over HTTP: the routes of
// the Kyma Environment Broker's orchestration API, for its clients and scripts,
// and one for each of drydock's other controls and readings.
//
// [New] returns a plain handler, which keeps no state of its own, so any
// replica can answer any request. Mount it under a prefix with
// [http.StripPrefix]. It needs an [Authorizer]: [BearerTokens], your own, or
// [AllowEveryone] if you mean that.
//
// Every route is described in openapi.yaml, which the handler also serves at
// that path. An error is {"error": "…"}. A request that is refused with a 4xx
// status has changed nothing, and the cause of a 500 goes only to the log.
//
// Timeouts and TLS are the business of the [http.Server] around the handler.
package httpapi
