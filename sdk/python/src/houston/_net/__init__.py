"""Speaks the worker protocol, on threads that an agent's code cannot block."""
