package events

// CauseLoss is the error of a turn that was open when stored events were lost. Readers know such a
// turn by these words, so they cannot change.
const CauseLoss = "outcome unknown: stored events were lost while this turn was open, so it is not run again; its tools or program may have acted"
