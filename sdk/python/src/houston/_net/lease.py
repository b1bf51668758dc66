"""One turn's hold on its run, and what it has yet to store."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from houston._engine.host import Wire
from houston._net.gateway import Gateway, Malformed, encode, encode_entry
from houston._threads import in_thread, run_on

RETRY_PAUSE = 0.1
_MAX_ENTRIES = 1000
# A write takes no further entry once it has this many bytes, which proxies' usual limits allow. So much may wait, too.
_FULL = 512 << 10
# An end that is held is sent twice, which pays only if it is small.
_MAX_HELD = 8 << 10


@dataclass(slots=True)
class _Item:
    size: int
    entry: bytes = b""
    then: bytes = b""
    receipt: asyncio.Future[Wire] | None = None
    hold: bool = False
    # Text is encoded late, since more may be joined to it. `text` is the last entry, and `pieces` the words of all.
    text: Wire | None = None
    pieces: list[str] = field(default_factory=list)


class Lease:
    """The engine's Host on a server. It has one write under way at a time."""

    def __init__(self, id: str, gateway: Gateway, post: Callable[["Lease", bool], None]) -> None:
        self.id = id
        self.gone = False
        self.on_gone: Callable[[], None] = lambda: None
        self._gateway, self._post = gateway, post
        self._head = b'{"lease":%s,"number":' % encode(id)
        self._lock = threading.Lock()
        self._items: deque[_Item] = deque()
        self._size = self._awaited = self._number = 0
        self._under_way: list[asyncio.Future[Wire]] | None = None
        # The end that the last write asked the runner to hold. It heads the next, since the runner may die before storing it.
        self.held = b""
        self.holding = False

    @property
    def crowded(self) -> bool:
        return self._size > _FULL or len(self._items) > _MAX_ENTRIES

    def queue(self, entry: Wire) -> None:
        kind = next(iter(entry))
        words = entry[kind]
        if words == "":
            return
        with self._lock:
            last = self._items[-1] if self._items else None
            if kind not in ("text", "thinking"):
                encoded = encode_entry(entry)
                self._add(_Item(len(encoded), encoded))
            elif last and last.text and kind in last.text and last.text.get("step") == entry.get("step") and last.size < _FULL // 8:
                last.text = entry
                last.pieces.append(words)
                last.size += len(words)
                self._size += len(words)
            else:
                self._add(_Item(len(words), text=entry, pieces=[words]))
        if last is None:
            self._post(self, False)

    def store(self, entry: Wire | None = None, then: Wire | None = None, *, hold: bool = False) -> asyncio.Future[Wire]:
        receipt: asyncio.Future[Wire] = asyncio.get_running_loop().create_future()
        encoded, ending = encode_entry(entry) if entry else b"", encode(then)[1:-1] if then else b""
        with self._lock:
            if self.gone:
                receipt.cancel()
                return receipt
            self._add(_Item(len(encoded) + len(ending), encoded, ending, receipt, hold))
            self._awaited += 1
            idle = self._under_way is None
        if idle:
            self._post(self, True)
        return receipt

    def _add(self, item: _Item) -> None:
        self._items.append(item)
        self._size += item.size

    def take(self) -> bytes | None:
        """Make the next write, if there is anything to write and none is under way."""
        with self._lock:
            items = self._items
            if self._under_way is not None or not (items or self.held) or self.gone:
                return None
            entries = [self.held] if self.held else []
            holds = not entries and len(items) == 1 and items[0].hold and items[0].size <= _MAX_HELD
            self.held = items[0].entry if holds else b""
            self._under_way, size, then = [], 0, b""
            while items and not then and size < _FULL and len(entries) < _MAX_ENTRIES:
                item = items.popleft()
                size, then = size + item.size, item.then
                if item.text:
                    entries.append(encode(item.text | {next(iter(item.text)): "".join(item.pieces)}))
                elif item.entry:
                    entries.append(item.entry)
                if item.receipt:
                    self._under_way.append(item.receipt)
            self._size -= size
            self._awaited -= len(self._under_way)
            self._number += 1
            ending = b',"hold":true' if holds else b"," + then if then else b""
            return b'%s%d,"entries":[%s]%s}' % (self._head, self._number, b",".join(entries), ending)

    def failing_write(self, reason: str) -> bytes:
        """Make a write that fails the turn, in place of the one under way."""
        return b'%s%d,"error":%s}' % (self._head, self._number, encode(reason))

    def stored(self) -> list[asyncio.Future[Wire]]:
        """Return the futures that waited for the write under way."""
        with self._lock:
            receipts, self._under_way = self._under_way or [], None
            self.holding = bool(self.held)
            more, urgent = self._items or self.holding, self._awaited > 0
        if more:
            self._post(self, urgent)
        return receipts

    def lose(self) -> None:
        with self._lock:
            if self.gone:
                return
            self.gone = True
            receipts = [*(self._under_way or ()), *(item.receipt for item in self._items if item.receipt)]
            self._items.clear()
        self.on_gone()
        for receipt in receipts:
            run_on(receipt.get_loop(), receipt.cancel)

    async def read(self, what: Wire) -> Wire:
        return await in_thread(self._read, encode({"lease": self.id, **what}))

    def _read(self, body: bytes) -> Wire:
        try:
            while (answer := self._gateway.insist("Read", body, 60, lambda: not self.gone)) and answer.get("status") == "STATUS_RETRY":
                time.sleep(RETRY_PAUSE)
        except Malformed as error:
            raise OSError(f"the gateway refused a read: {error}") from None
        if not answer or answer.get("status") != "STATUS_OK":
            self.lose()
            raise asyncio.CancelledError
        return answer

    async def back_off(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def attempting(self, step: str) -> None:
        """Only the test kit counts attempts."""
