// Package release holds the tests that run the first release beside this one, and
// its examples against this library. They take it from the repository's history,
// and skip in a copy that has none.
package release
