// Package promises holds the manager's property test, and no code.
//
// Each seed makes up a world on fake time: a fleet that changes, a policy, a few
// specs, users' code that fails and hangs, an operator who tries every control,
// a clock that jumps, and processes that stop, crash and freeze over a store that
// fails and lags. After every commit the test reads the orchestrations back
// through the public API, and holds them against its own account of what is allowed.
//
// The checks are methods named for what they keep:
//
//	starts_test.go    neverOutsideTheWindow (promise 1), neverOverALimit (2), stopMeansStop (6),
//	                  neverBeforeItsTurn, wavesOpenInTurn, neverOverALaterRollout,
//	                  postponementsAreInherited, deferredGoLast
//	order_test.go     neverOutOfOrder, groupsStayTogether, wavesKeepTheirOwnPace
//	deadline_test.go  forcedIsTheTruth
//	health_test.go    nothingStartsUnwatched, theLastWordIsGood, everySuccessIsChecked,
//	                  theVerifierIsKeptBusy
//	standing_test.go  standingStands, latecomersJoin
//	reverts_test.go   noOutputIsLost, answerIsKept, revertsStopTheOther,
//	                  revertsUndoOnlyTheirOwn, revertsKnowWhatToUndo
//	guards_test.go    neverPastAGuard (2), downAgrees
//	across_test.go    allStopMeansStop (6), nothingNewIsAnnounced, factsAreFresh
//	calls_test.go     writtenBeforeDone (3), noMoreThanNeeded (4), oneOwner (5),
//	                  outcomesAreTheOwners, neverPastTheOverrun
//	fleet_test.go     nothingStartsUnresolved, exclusionsHold, wavesFollowTheLabels
//	hangs_test.go     hangsAreSeen
//	controls_test.go  refusalsChangeNothing
//	records_test.go   countsAgree, eventsHaveNoGap, eventsNeverChange, nobodyIsLeftOut,
//	                  nothingIsDroppedWithoutCause, operationsShowTheirTimes
//	notices_test.go   noticesArriveInOrder, nothingStartsUnannounced
//	tenants_test.go   courtesiesAreTrue, remindersComeInTime, progressIsTold, upcomingIsPossible
//	waits_test.go     everyWaitHasAReason (7), noSlotIsIdle, nothingInProgressIsForgotten
//	ending_test.go    everyOrchestrationEnds, noLockOutlivesItsOperation
//	promises_test.go  TestSameInputsGiveSameDecisions (8)
//
// regressions_test.go has the shortest story of each fault that a seed has found,
// and rare_test.go those that chance tells too seldom.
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
