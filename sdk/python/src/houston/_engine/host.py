"""What a run needs from the world: a lease on a server, or the test kit's memory."""

import asyncio
from datetime import datetime
from typing import Any, Protocol

# A message of proto/houston/worker/v1/worker.proto, in its JSON form.
Wire = dict[str, Any]


class Host(Protocol):
    """Entries are stored in the order of the calls, which may come from any thread."""

    # Whether an end is held, and not yet known to be on disk.
    holding: bool

    @property
    def crowded(self) -> bool:
        """Whether so much waits to be stored that more output should wait too."""

    def queue(self, entry: Wire) -> None:
        """Store an entry soon."""

    def store(self, entry: Wire | None = None, then: Wire | None = None, *, hold: bool = False) -> asyncio.Future[Wire]:
        """Store an entry, or a write's `then`, now. The future gives the receipt, or is canceled if the lease is gone.

        With `hold`, it is enough that the runner has the entry, which is an end.
        """

    async def read(self, what: Wire) -> Wire: ...

    async def back_off(self, seconds: float) -> None: ...

    def now(self) -> datetime: ...

    def attempting(self, step: str) -> None:
        """Hear that a step's function is about to run."""


async def read_list(host: Host, what: str, field: str, after: int = 0) -> list[Wire]:
    items: list[Wire] = []
    while True:
        page = await host.read({what: after + len(items)})
        items += page.get(field, ())
        if not page.get("more"):
            return items
