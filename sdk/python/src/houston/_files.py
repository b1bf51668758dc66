"""A turn's attachments, and the files of its scope."""

import base64
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from houston._engine.host import Host, Wire
from houston._engine.steps import current_step

MAX_FILE = 32 << 20

# Runs a function once for all replays, under a name and with arguments.
Recorded = Callable[[str, object, Callable[[], Awaitable[Any]]], Awaitable[Any]]


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that came with the turn's message. `path` is where it is among the scope's files."""

    name: str
    media_type: str
    size: int
    path: str
    _host: Host = field(repr=False, compare=False)

    async def read(self) -> bytes:
        return base64.b64decode(_granted(await self._host.read({"attachment": self.name})).get("content", ""))

    async def read_text(self, encoding: str = "utf-8-sig") -> str:
        return (await self.read()).decode(encoding)


@dataclass(frozen=True, slots=True)
class File:
    path: str
    size: int


class Files:
    """The files of the mission's scope. A missing one raises FileNotFoundError, and any other refusal OSError.

    Outside a step, what is read is stored for replays, and so is at most 3 MiB. Inside one it is not.
    """

    def __init__(self, host: Host, recorded: Recorded) -> None:
        self._host, self._recorded = host, recorded

    async def read(self, path: str) -> bytes:
        async def fetch() -> Any:
            return _granted(await self._host.read({"file": _checked(path)})).get("content", "")

        return base64.b64decode(await self._recorded("files.read", path, fetch))

    async def read_text(self, path: str, encoding: str = "utf-8-sig") -> str:
        return (await self.read(path)).decode(encoding)

    async def write(self, path: str, content: bytes | str) -> None:
        data = content.encode() if isinstance(content, str) else content
        if len(data) > MAX_FILE:
            raise OSError(f"{path!r} would have {len(data):,} bytes, which is over the limit of 32 MiB")

        async def change() -> None:
            _granted(await self._host.store(then={"changeFile": {"path": _checked(path), "content": base64.b64encode(data).decode()}}))

        await self._recorded("files.write", [path, hashlib.sha256(data).hexdigest()], change)

    async def remove(self, path: str) -> None:
        async def change() -> None:
            try:
                _granted(await self._host.store(then={"changeFile": {"path": _checked(path), "remove": True}}))
            except FileNotFoundError:
                if current_step().attempt == 1:  # Otherwise an earlier attempt may have removed it.
                    raise

        await self._recorded("files.remove", path, change)

    async def list(self) -> list[File]:
        async def fetch() -> Any:
            return _granted(await self._host.read({"files": True})).get("files", [])

        return [File(file["path"], file.get("size", 0)) for file in await self._recorded("files.list", None, fetch)]


def _checked(path: str) -> str:
    if not isinstance(path, str):
        raise TypeError(f"a file's path must be a str, not {type(path).__name__}")
    return path


def _granted(answer: Wire) -> Wire:
    if (refusal := answer.get("refusal")) is not None:
        raise (FileNotFoundError if refusal.get("notFound") else OSError)(refusal.get("message", ""))
    return answer
