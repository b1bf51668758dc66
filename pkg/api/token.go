package api

// The life of a scoped token, in seconds.
const (
	DefaultTokenSeconds = 3600
	MaxTokenSeconds     = 86_400
)

// TokenRequest asks for a token that opens one scope's missions on one agent.
type TokenRequest struct {
	Scope string `json:"scope"`
	// ExpiresIn is in seconds, from 1 to [MaxTokenSeconds]. Nil means [DefaultTokenSeconds].
	ExpiresIn *int `json:"expiresIn,omitempty"`
	// Approve lets the token approve a tool's call. Without it, it can only decline one.
	Approve bool `json:"approve,omitempty"`
}

// ScopedToken is a credential that a browser may hold.
type ScopedToken struct {
	Token     string `json:"token"`
	ExpiresAt Time   `json:"expiresAt"`
}
