"""What steps, waits and workers raise."""


class OutcomeUnknown(Exception):
    """A step was cut short, and may or may not have had its effect."""


class StepError(Exception):
    """Stands for a step's exception whose class cannot be made again. `type` is that class's name."""

    def __init__(self, type: str, message: str) -> None:
        super().__init__(type, message)
        self.type = type
        self.message = message

    def __str__(self) -> str:
        return f"{self.type}: {self.message}"


class SignalTimeout(TimeoutError):
    """No signal came in time."""


class Steered(Exception):
    """A person's message ended a steerable wait. `turn.messages()` has it."""


class DelegateFailed(Exception):
    """A child mission did not give a result."""


class WorkerRefused(Exception):
    """The gateway will not serve this worker, and trying again cannot help."""
