package main

import (
	"context"
	"testing"

	"github.com/houston/houston/pkg/worker/workertest"
)

func TestNoCrashPaysTwiceOrPaysWithoutApproval(t *testing.T) {
	paid := 0
	shop := shop{
		findOrder: func(_ context.Context, id string) (order, error) { return order{ID: id, Total: 40}, nil },
		refund:    func(_ context.Context, o order) error { paid += o.Total; return nil },
	}
	for approved, most := range map[bool]int{true: 40, false: 0} {
		for got := range workertest.Crashes(t, shop.refunds, workertest.Script{Input: "A-17", Approvals: map[string]bool{"refund": approved}}) {
			if paid > most || (got.Result == "Refunded." && paid == 0) || got.Error != "" || got.Text != "Found it. " {
				t.Errorf("paid %d, with %+v", paid, got)
			}
			paid = 0
		}
	}
}
