"""Follows one run of a graph, to know where in it a call is made."""

import asyncio
import contextvars
import copy
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import ensure_config
from langgraph.runtime import get_runtime

from houston._frameworks.calls import Calls, NotDurable, digest, in_step, roomy_executor
from houston.langgraph._interrupts import People

_NAMESPACE = "langgraph_checkpoint_ns"

_roomy_loops: weakref.WeakSet[asyncio.AbstractEventLoop] = weakref.WeakSet()


class GraphRun(BaseCallbackHandler):
    run_inline = raise_error = True

    def __init__(self, calls: Calls, people: People) -> None:
        self.calls, self.people = calls, people
        self.loop = asyncio.get_running_loop()
        if self.loop not in _roomy_loops:  # LangGraph runs plain nodes and tools on the loop's default executor.
            _roomy_loops.add(self.loop)
            self.loop.set_default_executor(roomy_executor())
        # The ids of the tool calls that models have asked for, and the digests of their names and arguments.
        self.requested: set[str] = set()
        # How many answers of models each task has had.
        self.answers: Counter[str] = Counter()
        # For model calls of one identity: the digests of their whole prompts, and of those whose answers went to another.
        self.prompts: defaultdict[str, set[str]] = defaultdict(set)
        self.mislaid: defaultdict[str, set[str]] = defaultdict(set)
        # In which attempt of its node a tool's call turned out unknown, by its place, name and arguments.
        self.unknown: dict[str, int] = {}
        self._tasks: dict[str, object] = {}

    def rewind(self) -> None:
        self.calls.rewind()
        self.answers.clear()

    def task(self) -> str:
        """LangGraph's own name for the running task. It stays after an interrupt, but not in a replay."""
        return str(ensure_config().get("metadata", {}).get(_NAMESPACE, ""))

    def place(self) -> str:
        """Names the running task, and those of the graphs around it, in each replay. A node's calls of one graph share it."""
        return digest([self._tasks[task] for task in self.task().split("|") if task in self._tasks])

    def number(self, identity: object) -> object:
        *_, count = self.calls.next_slot(self.task(), digest(identity))
        return self.calls.id, self.place(), count

    async def call(self, kind: str, name: str, arguments: object, make: Callable[[object], Coroutine[Any, Any, Any]]) -> Any:
        """A step or a wait of a node's own is known by its place too, and is not repeated after an interrupt."""
        task, known_by = self.task(), [self.calls.id, self.place(), arguments]
        slot, source = self.calls.next_slot(task, digest(kind, name, arguments)), (task, name) if kind in ("step", "delegate") else None
        return copy.deepcopy(await self.calls.once(slot, lambda: make(known_by), source))

    def attempt(self) -> int:
        """Which attempt of the running node this is."""
        info = get_runtime().execution_info
        return info.node_attempt if info else 1

    def on_chain_start(self, *_: Any, metadata: dict[str, Any] | None = None, **__: Any) -> None:
        if metadata and _NAMESPACE in metadata:
            task = metadata[_NAMESPACE].rpartition("|")[2]
            self._tasks.setdefault(task, [metadata.get(f"langgraph_{name}") for name in ("node", "step", "path")])

    def on_llm_start(self, serialized: dict[str, Any], *_: Any, **__: Any) -> None:
        """LangChain announces here even the calls that pass by the hooks."""
        if not in_step():
            raise NotDurable(
                f"this call of {(serialized or {}).get('name', 'a model')} cannot be made a step."
                " Use a chat model's or a tool's invoke or stream, in the node's own context, or call it in current_turn().step"
            )

    def on_chat_model_start(self, serialized: dict[str, Any], *_: Any, **__: Any) -> None:
        self.on_llm_start(serialized)

    def on_tool_start(self, serialized: dict[str, Any], *_: Any, **__: Any) -> None:
        self.on_llm_start(serialized)


running_graph: contextvars.ContextVar[GraphRun | None] = contextvars.ContextVar("houston.graph", default=None)
