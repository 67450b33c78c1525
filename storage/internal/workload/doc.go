// Package workload has no code but benchmarks, which put the manager's pattern
// of reads and commits to each store.
package workload
