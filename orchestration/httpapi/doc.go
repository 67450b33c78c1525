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
// status other than 422 has changed nothing, and the cause of a 500 goes only to
// the log.
//
// Timeouts and TLS are the business of the [http.Server] around the handler.
//
// # Load
//
// Handling a body takes tens of times its size in memory. So a handler works on at
// most 4 MiB of small bodies (up to 64 KiB each) and 16 MiB of larger ones at once,
// and a pause never waits behind large specs. A body gets 503 if it has waited for
// 30 seconds, or would take the bodies of its class past 32 MiB. A large body
// without a Content-Length counts as 16 MiB. A body that is sent slowly keeps its
// place, so give the server a ReadTimeout.
//
// The routes explain, forecast and timeline read a whole orchestration. A handler
// answers two of those at a time, and the others wait.
package httpapi
