// Package record is how drydock's packages keep things in a [storage.Store]. It
// knows nothing of what they keep.
//
//   - A [Table] makes keys from names that [CheckName] has passed.
//   - A [Stamp] begins each value with its [Format], and [Decode] refuses a
//     value that is damaged or too new.
//   - [Writes] gathers one commit, and gives each record a new version.
//   - [Fetch] and [Scan] read in pages.
//   - A [Commit] finds out what became of writes that the store did not answer.
//     [Do] and [Contend] are built on it.
package record
