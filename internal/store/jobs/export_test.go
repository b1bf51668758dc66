package jobs

var FirstDropped, RewindTo = firstDropped, rewindTo
