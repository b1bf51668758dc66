"""Durable agents on houston."""

from houston._engine.steps import Retry, Step, current_step
from houston._errors import DelegateFailed, OutcomeUnknown, SignalTimeout, Steered, StepError, WorkerRefused
from houston._files import Attachment, File, Files
from houston._turn import Delegate, Message, Turn, current_turn
from houston._version import __version__
from houston._worker import Worker
from houston.client import AsyncClient, Client, verify_webhook

__all__ = [
    "AsyncClient",
    "Attachment",
    "Client",
    "Delegate",
    "DelegateFailed",
    "File",
    "Files",
    "Message",
    "OutcomeUnknown",
    "Retry",
    "SignalTimeout",
    "Steered",
    "Step",
    "StepError",
    "Turn",
    "Worker",
    "WorkerRefused",
    "__version__",
    "current_step",
    "current_turn",
    "verify_webhook",
]
