// Package release holds the test that runs the first release beside this one,
// and no code. It builds the first release from the repository's history, and
// skips in a copy that has none.
package release
