// Package strategy decides which items of work start when.
//
// Deciding is kept apart from acting. A strategy is told what exists, what has
// ended and what time it is, and answers what is to start now and when to ask
// again. It does no I/O, starts no goroutine and reads no clock, so the same
// code runs a real rollout and forecasts one.
//
//   - [Parallel] keeps to windows and to a [Pace]: how many at once, how many
//     for each value of a label, and how far apart.
//   - [Waves] adds waves, soaks, approvals, a failure budget and an [Order].
//   - [Pool] is a ready-made driver. It runs functions under a Parallel, on
//     goroutines and with no store.
//
// # Driving a strategy
//
// A driver inserts its items, and then repeats until the [Plan] is Done:
//
//  1. Call Next with the time.
//  2. Make the starts that it proposes, and report each through Started.
//  3. Wait until Plan.Wake or until something happens, and report that through
//     Update.
//
// Next only proposes, so a driver whose commit fails just asks again. Whatever
// else keeps an item back, such as a lock or a notice period, is a [Hold] on it.
// Explain gives the reason for any wait.
//
// A step never looks at the whole fleet. Items that share a schedule wait for
// their window as one, and those that a limit holds back wait for room as one.
package strategy
