// Package config reads policies, rollouts and fleets from files, as people and
// spreadsheets save them.
//
// Each kind has a Load function for a path, and a Read function for text from
// elsewhere, such as a ConfigMap that a controller has fetched. A program that
// runs for long gives its manager [FollowPolicy] and [FollowFleet], which read
// a file again when it has changed.
//
// Policies and rollouts are YAML or JSON. A fleet is a table (CSV or TSV), a
// YAML or JSON list, or JSON Lines. Keys ignore letter case, and values stay as
// typed, so "version: 1.10" is 1.10 and "country: NO" is NO.
//
// A policy may name iCalendar files. A fleet may be the output of kubectl, aws or
// gcloud, and [LoadInventory] reads one whose columns have names of their own.
// [Review] looks at a rollout, a fleet and a policy together, and names what is
// probably a mistake.
//
// The encoding and the line ends make no difference. Nor, in labels and the
// patterns that match them, do no-break spaces or accents stored apart from their
// letters; IDs and parameters keep those. Whatever could be read in two ways is
// refused, with an [Error] that lists every fault:
//
//	policy.yaml:14: rules[2].allow: unknown day "Saturdey" (did you mean "Sat"?)
package config
