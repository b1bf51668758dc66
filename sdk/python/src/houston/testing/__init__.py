"""Runs an agent's function with no server, on the worker's own engine."""

from houston.testing._script import Outcome, Unscripted, Usage
from houston.testing._simulation import Simulation

__all__ = ["Outcome", "Simulation", "Unscripted", "Usage"]
