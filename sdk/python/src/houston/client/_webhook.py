"""Verifies a webhook's delivery."""

import base64
import hmac
import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

from houston.client._codec import decode
from houston.client._models import Mission

# That of the Standard Webhooks libraries.
TOLERANCE_SECONDS = 300


class InvalidSignature(Exception):
    """A request is not a delivery that was signed with the secret."""


class Headers(Protocol):
    """A dict, or the headers of any web framework."""

    def items(self) -> Iterable[tuple[str, str]]: ...


@dataclass(frozen=True, kw_only=True)
class WebhookEvent:
    """It may arrive more than once. The mission's id and turn tell a repeat."""

    event: Literal["mission.completed", "mission.failed", "mission.canceled"]
    mission: Mission


def verify_webhook(secret: str, headers: Headers, body: bytes) -> WebhookEvent:
    """Check a delivery against its mission's secret, and read it. The body must be the bytes as they arrived.

    With a secret that is whsec_ and base64, it must also have been signed within five minutes of now, which stops later replays.
    """
    if not secret:
        raise ValueError("a webhook cannot be verified with an empty secret")
    if not isinstance(body, bytes | bytearray):
        raise TypeError("the body must be the request's bytes, before they are parsed or decoded")
    sent = {name.lower(): value for name, value in headers.items()}
    _require(sent, "x-houston-signature", b"sha256=" + hmac.digest(secret.encode(), body, "sha256").hex().encode())
    if key := _standard_key(secret):
        signed_at = sent.get("webhook-timestamp", "")
        signed = f"{sent.get('webhook-id', '')}.{signed_at}.".encode(errors="replace") + body
        _require(sent, "webhook-signature", b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256")))
        if abs(time.time() - int(signed_at)) > TOLERANCE_SECONDS:
            raise InvalidSignature("the webhook was not signed within five minutes of now: it is a replay, or a clock is wrong")
    return decode(WebhookEvent, json.loads(body))


def _require(sent: dict[str, str], header: str, signature: bytes) -> None:
    if header not in sent:
        raise InvalidSignature(f"the webhook has no {header} header, as when its mission was started without this secret")
    if not any(hmac.compare_digest(offered, signature) for offered in sent[header].encode(errors="replace").split()):
        raise InvalidSignature(f"the webhook's {header} does not match: check the secret, and pass the body as it arrived")


def _standard_key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return b""
    encoded = secret.removeprefix("whsec_").replace("\r", "").replace("\n", "").rstrip("=")  # The server's decoder skips line ends.
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        return b""
