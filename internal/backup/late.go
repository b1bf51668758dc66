package backup

import (
	"context"
	"slices"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// copyLateDeliveries ends a backup with the records that were stored while the streams' ends were noted, but for those
// that point past an end. The copy of a log may already say that they are stored, and then no gateway would store
// them again. If one has been deleted since, it copies none, so that another round can.
func (c *copier) copyLateDeliveries(ctx context.Context, upTo uint64) (whole bool, err error) {
	copied := c.stream(layout.DeliveryStream)
	var late []stored
	for message, err := range export(ctx, c.log.Deliveries, copied.Last, upTo) {
		if err != nil {
			return false, err
		}
		late = append(late, message)
	}
	if copied.Last+uint64(len(late)) != upTo {
		return false, nil
	}
	return true, c.copyPart(copied, upTo, func(yield func(stored, error) bool) {
		for _, message := range late {
			if c.hasTargetsOf(message) && !yield(message, nil) {
				return
			}
		}
	})
}

func (c *copier) hasTargetsOf(message stored) bool {
	record := deliveries.Decode(stream.Message{Subject: message.Subject, Position: message.Position, Data: message.Data})
	partition, lastChunk := int(record.GetPartition()), c.stream(layout.BlobStream).Last
	return record.GetEnding() != 0 && partition < c.manifest.Partitions && record.GetEnding() <= c.stream(layout.PartitionStream(partition)).Last &&
		!slices.ContainsFunc(record.GetBody().GetChunks(), func(chunk *eventsv1.Chunk) bool { return chunk.GetPosition() > lastChunk })
}
