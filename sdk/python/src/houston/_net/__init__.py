"""Speaks the worker protocol, on the event loop, and on threads when an agent's code blocks that."""
