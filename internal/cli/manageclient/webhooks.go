package manageclient

import (
	"strings"

	"github.com/houston/houston/internal/gen/webhooksv1/webhooksv1connect"
)

// Webhooks is [New] for the service that lists and resends deliveries.
func Webhooks(baseURL, token, org string) webhooksv1connect.WebhookServiceClient {
	return webhooksv1connect.NewWebhookServiceClient(gate{token: token, org: org}, strings.TrimRight(baseURL, "/"))
}
