package timeline

// These bound the page, whatever the fleet. With every one of them reached at
// once, it is still under 1 MB for each orchestration that it draws in full.
const (
	mostLanes    = 36  // up to this many runtimes, each has its own
	mostSections = 9   // more waves than this share sections
	mostInGroup  = 10  // lanes of one section, when runtimes share them
	mostWaveRows = 25  // lines in the table of waves
	mostTurnRows = 300 // lines in the table of operations
	mostExamples = 3   // sentences shown for each reason to wait
	mostFolded   = 12  // and those behind its "more"
	mostChanges  = 20  // lines in the table of advice
	mostLate     = 15  // runtimes that the advice names
	mostParts    = 8   // of several orchestrations, those that are drawn in full

	// Lengths are in bytes of the page, that is, once escaped.
	longestName    = 120
	longestMessage = 480
)
