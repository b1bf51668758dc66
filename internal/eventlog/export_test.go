package eventlog

// DeleteEach is what [Stream.Clear] does in a large stream.
var DeleteEach = (*Stream).deleteEach
