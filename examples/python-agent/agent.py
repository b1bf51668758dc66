"""An agent that counts the words of a conversation. Put your own work in answer()."""

import collections
import json
import os
import re
import sys
from collections.abc import Iterator


def answer(messages: list[dict[str, str]]) -> Iterator[str]:
    """Yield the answer to the last of the messages, a piece at a time."""
    text = " ".join(m["content"] for m in messages if m["role"] == "user")
    words = re.findall(r"\w+", text.lower())
    if not words:
        # A status other than 0 fails the mission, with the end of stderr as its error.
        sys.exit("There are no words to count.")
    yield f"Turn {os.environ['HOUSTON_TURN']}: {len(words)} words so far.\n"
    for word, count in collections.Counter(words).most_common(3):
        yield f"{word}: {count}\n"


def main() -> None:
    with open(os.environ["HOUSTON_HISTORY"], encoding="utf-8") as history:
        messages = json.load(history)
    messages.append({"role": "user", "content": sys.stdin.read()})
    for piece in answer(messages):
        # Without flush, Python holds the output back until it exits.
        print(piece, end="", flush=True)


if __name__ == "__main__":
    main()
