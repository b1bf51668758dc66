package metrics

// Every gateway reports these of the whole deployment.
var (
	LostMessages = gauge("lost_messages", "Acknowledged messages that a stream is known to have lost, in all.", "stream")
	LastLoss     = gauge("last_loss_timestamp_seconds", "When a stream's latest loss was found, or 0.", "stream")
	StorageRoom  = gauge("storage_room_bytes", "How much more may be stored before new work is refused.")
	StorageLimit = gauge("storage_limit_bytes", "How much one replica of all streams may hold.")
)
