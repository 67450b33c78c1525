// Package scale has the benchmarks that show the manager's cost growing with
// the work and with nothing else. They are apart from package orchestration
// because they need the database drivers.
package scale
