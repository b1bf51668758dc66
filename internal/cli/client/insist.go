package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

// insist repeats a call for as long as the server asks it to wait, and for patience while the server is away.
func insist(ctx context.Context, patience time.Duration, waiting func(error), call func() error) error {
	for deadline := time.Now().Add(patience); ; {
		err, wait := call(), time.Second
		refused, isRefusal := errors.AsType[*api.Error](err)
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case !isRefusal:
		case refused.Code == api.CodeRateLimited || refused.Code == api.CodeQueueFull:
			wait = cmp.Or(refused.RetryAfter, wait)
			deadline = time.Now().Add(wait + patience)
		case refused.Status >= http.StatusBadGateway && refused.Status <= http.StatusGatewayTimeout && refused.Code != api.CodeStorageFull:
			wait = cmp.Or(refused.RetryAfter, wait)
		default:
			return err
		}
		if time.Now().After(deadline) {
			return err
		}
		waiting(err)
		if !pace.Pause(ctx, wait) {
			return ctx.Err()
		}
	}
}
