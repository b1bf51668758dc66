package workspace

import (
	"strings"

	"github.com/houston/houston/internal/domain/ids"
)

const outputFolder = "tool-output/"

// OutputPath is where a tool's large result is saved. Such a file is erased with its mission.
func OutputPath(missionID, callID string) string {
	return outputFolder + missionID + "/" + callID + ".txt"
}

// OutputOwner is the mission in a path that [OutputPath] could have made.
func OutputOwner(path string) (missionID string, ok bool) {
	missionID, name, _ := strings.Cut(strings.TrimPrefix(path, outputFolder), "/")
	callID := strings.TrimSuffix(name, ".txt")
	return missionID, ids.Valid(missionID, ids.Long) && ids.Valid(callID, ids.Long) && path == OutputPath(missionID, callID)
}
