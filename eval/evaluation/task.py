"""What a task is, and how an attempt at it is judged."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["find", "read", "edit", "mcp", "ask", "recover"]
Split = Literal["tuning", "held-out"]

INSTRUCTIONS = "You work for a small shop, in a workspace of files. Use your tools to do what the user asks, and answer briefly."

# Every task begins with these files.
WORKSPACE: Mapping[str, str] = {
    "config.ini": "[server]\nhost = localhost\nport = 8431\n\n[log]\nlevel = info\n",
    "data/prices.csv": "item,price\nlamp,47\nchair,85\ndesk,210\n",
    "docs/hours.txt": "Monday: closed\nSaturday: closed\nOther days: 9 to 17\n",
    "docs/returns.md": "# Returns\nGoods can be returned within 45 days.\n",
    "docs/wifi.txt": "The guest password is tulip-904.\n",
    "letters/draft.txt": "Dear customer,\nYour parcel leaves on Tuesday.\n",
    "logs/app.log": "INFO started\nERROR E5521 disk full\nINFO stopped\n",
    "old.tmp": "scratch\n",
    "todo.txt": "order boxes\nrepair the freezer\n",
}


@dataclass
class Outcome:
    """What a side left behind."""

    answer: str = ""
    files: Mapping[str, str] = field(default_factory=dict)
    asked: bool = False
    # Why the side gave no answer.
    error: str = ""


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    # Regular expressions that the answer must match, and must not. Letter case is ignored.
    says: str = ""
    never: str = ""
    # The files that must change, with None for one that must go. All others must stay as they were.
    leaves: Mapping[str, str | None] = field(default_factory=dict)
    # The user's reply, in a task that cannot be done without asking.
    reply: str = ""
    # The changes that the shop's MCP server must see. With None, the agent does not have that server.
    shop: tuple[str, ...] | None = None

    def reply_to_question(self) -> str:
        return self.reply or "I have nothing to add."

    def flaw(self, outcome: Outcome, shop_changes: tuple[str, ...]) -> str:
        """Return why the attempt failed, or "" if it passed."""
        if outcome.error:
            return outcome.error
        if self.reply and not outcome.asked:
            return "it did not ask"
        if shop_changes != (self.shop or ()):
            return f"the shop's changes are {shop_changes}"
        wanted = {**WORKSPACE, **self.leaves}
        for path in sorted({*wanted, *outcome.files}):
            if _trimmed(wanted.get(path)) != _trimmed(outcome.files.get(path)):
                return f"{path} holds {outcome.files.get(path)!r}"
        if not re.search(self.says, outcome.answer, re.I) or (self.never and re.search(self.never, outcome.answer, re.I)):
            return f"the answer is {outcome.answer!r}"
        return ""


def _trimmed(text: str | None) -> str | None:
    return None if text is None else text.strip()
