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
//
// # Details of YAML
//
// Only null and ~ need quotes to be text. In a rollout, a key with no value is an
// error, except id, kind, parameters and supersedes. So are "{}", and a policy that
// stops at "rules:" or "guards:". A Markdown fence around the whole text is dropped.
//
// A line with a no-break space in its indentation, or beside a space, a quote, a
// bracket or a separator, is taken for a copy from a web page, and all its no-break
// spaces become plain. To keep one in such a line, write "\u00a0". An excluded ID
// also excludes its composed and decomposed spellings.
//
// A policy or a rollout has at most 2,500,000 keys and values, or 2,000,000 in YAML,
// and must fit in 16 MiB with its aliases expanded. Aliases may expand a fleet to
// 16 MiB plus eight times its size.
//
// # Details of tables
//
// The format is told from the content, so a pipe works too. A table may have a
// "sep=" line, a nameless first column that counts the rows, a line of dashes below
// the header, and psql's count of rows. A cell ="007" is 007. A title that has as
// many cells as the header needs an empty line below it. A header with no rows is
// an empty fleet, while an empty file is an error. At most 100 faults are listed.
//
// A window that is one date may be as a spreadsheet rewrote it: 24.12.2026,
// 12/24/2026, 24 Dec 2026, or 25-Dec for every year. A year of two digits and a
// serial number are refused as ambiguous. A column named zone is only a label,
// unless a [Field] says otherwise.
//
// # Details of tools' listings
//
// A listing may also be the list alone, one object alone, or several JSON listings
// one after another. A tag wins over a top-level value of the same name. An unknown
// key in gcloud's maintenancePolicy.window is an error, since it may be a new kind
// of window. A large listing of kubectl or aws is read an object at a time, so it
// takes memory for the runtimes and not for the file.
package config
