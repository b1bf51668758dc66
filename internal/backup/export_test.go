package backup

import (
	"testing"

	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestADenialCutsNoBackupShort(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		cluster.Log()
		log, f := logtest.Meddled(t, cluster)
		w := logtest.Claimed(t, log, "denied")
		f.Denials.Store(1)
		exported := 0
		for _, err := range export(t.Context(), log.Partition(0), 0, w.Head) {
			if exported++; err != nil {
				t.Fatal(err)
			}
		}
		if exported != 2 || f.Denials.Load() == 1 {
			t.Errorf("exported %d messages, or was never denied", exported)
		}
	})
}
