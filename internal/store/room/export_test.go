package room

func (k *Keeper) Set(limit, used int64) { k.measured.Store(roomOf(limit, used)) }
