// Package kubernetes is a [storage.Store] in the Secrets of one namespace, for
// controllers that have no database and no volume. It needs no custom resource,
// starts no goroutine and needs no closing.
//
// The API server can swap one object atomically, and no more. So one small
// Secret, the head, holds the latest changes and names the immutable Secrets,
// the chunks, that hold all the rest. A commit replaces the head, provided that
// nobody else has. Each process keeps all records in memory, and every read
// fetches the head to see whether they are still current.
//
// It is a module of its own, so that only its users depend on client-go.
//
// # The Secrets
//
// The head has the store's name and the type drydock/head. Its key "manifest" is
// JSON with the format (1), a random ID, the generation, the size and the segments.
// Its key "recent" has the latest changes, up to 32 KiB.
//
// A segment is a set of older changes. It is cut into chunks of up to 960 KiB, which
// are named NAME.GENERATION.NONCE.N and have the type drydock/chunk. Changes are a
// list of records in key order, as gob in gzip, in which the version zero marks a
// deletion. No name or label has any text from a record.
//
// When the head is full, its changes become a segment, which takes in the latest
// segments for as long as each is at most twice its size. When over half of the
// store is dead, everything is merged.
//
// A chunk is named for the generation of the head that its writer built on, and is
// never used again after a lost swap. So a chunk of an older generation that the
// head does not name is garbage, whatever the time, and a writer deletes all such
// chunks in one request. A reader that misses a chunk reads the head again. Without
// the verb deletecollection, commits succeed, old chunks pile up, and the store
// logs that through klog. A process that only reads needs only get and list.
//
// # Cost
//
// A read takes one request, and one more for each chunk that another process has
// added. A small commit takes one or two, and two more if another process has
// committed since the last read. Calls that wait at the same time in one process
// share their requests. Anything that watches all Secrets receives each commit.
//
// Processes take turns, so more replicas add no speed. A writer that has lost three
// swaps sets the annotation drydock/yield, and the others wait for up to three
// seconds. So a busy owner cannot keep a pause out.
package kubernetes
