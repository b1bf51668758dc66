package embedded

func Salvage(content []byte, block string, mayBeCutOff bool) ([]byte, uint64) {
	return salvage(content, checksummer(block), mayBeCutOff)
}
