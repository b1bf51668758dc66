"""Runs an agent's function against a journal. It knows nothing of HTTP."""
