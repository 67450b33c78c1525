// Package promises holds the manager's property test, and no code.
//
// Each seed makes up a world on fake time: a fleet, a policy, a few specs,
// users' code that misbehaves, an operator who tries every control, and
// processes that stop, crash and freeze over a store that fails. After every
// commit the test reads the orchestrations back through the public API, and
// holds them against its own account of what is allowed.
//
// The checks are methods named for what they keep:
//
//	starts_test.go    neverOutsideTheWindow, neverOverALimit, stopMeansStop, waves, budgets
//	calls_test.go     writtenBeforeDone, noMoreThanNeeded, oneOwner
//	records_test.go   countsAgree, eventsHaveNoGap, eventsNeverChange
//	notices_test.go   noticesArriveInOrder, nothingStartsUnannounced
//	waits_test.go     everyWaitHasAReason, noSlotIsIdle
//	ending_test.go    everyOrchestrationEnds, noLockOutlivesItsOperation
//	promises_test.go  TestSameInputsGiveSameDecisions
//
// A few seeds run by default. DRYDOCK_SEEDS selects others, as one seed or a range:
//
//	DRYDOCK_SEEDS=1-5000 go test ./internal/promises
//	DRYDOCK_SEEDS=4711 go test ./internal/promises -run ThreeReplicas -v
//
// A failure prints its seed and its story; -v prints the story of a single seed
// that passes too. A seed fixes the inputs but not the order in which
// goroutines run, so a failure that needs a race may need -count to come back.
package promises
