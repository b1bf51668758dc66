"""Keeps Hypercorn from limiting or closing Restate's one connection."""

h2_max_concurrent_streams = 2048
keep_alive_max_requests = 1 << 30
keep_alive_timeout = 3600
