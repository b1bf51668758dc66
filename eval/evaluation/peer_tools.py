"""The abilities of houston's default tools, as a user of Pydantic AI would write them. The files are kept in memory."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass

from pydantic_ai.exceptions import ModelRetry, ToolFailed


@dataclass
class Tools:
    files: dict[str, str]
    reply: str
    asked: bool = False

    def all(self) -> list[Callable[..., str]]:
        """In houston's order, since a small model favours some places in the list."""
        files: list[Callable[..., str]] = [
            self.list_files,
            self.read_file,
            self.search_files,
            self.write_file,
            self.edit_file,
            self.delete_file,
        ]
        return [self.ask_user, self.web_fetch, *files, self.add_note, self.replace_notes, self.load_skill]

    def ask_user(self, question: str) -> str:
        """Ask the user a question and return their answer."""
        self.asked = True
        return self.reply

    def web_fetch(self, url: str) -> str:
        """Fetch a web page and return its text."""
        raise ToolFailed("The user did not approve this call.")

    def list_files(self, path: str = ".") -> str:
        """List the files in a folder of the workspace, recursively."""
        return "\n".join(self._under(path)) or "No files found."

    def read_file(self, path: str, line: int = 1) -> str:
        """Read a text file, starting at the given line."""
        return "".join(self.files[self._existing(path)].splitlines(keepends=True)[max(line - 1, 0) :])

    def search_files(self, pattern: str, path: str = ".") -> str:
        """Search the contents of files for a regular expression, ignoring case."""
        try:
            regex = re.compile(pattern, re.I)
        except re.error as error:
            raise ModelRetry(f"Invalid regular expression: {error}") from error
        lines = ((name, number, line) for name in self._under(path) for number, line in enumerate(self.files[name].splitlines(), 1))
        return "\n".join(f"{name}:{number}: {line}" for name, number, line in lines if regex.search(line)) or "No matches found."

    def write_file(self, path: str, content: str) -> str:
        """Create or overwrite a file with the given content."""
        self.files[_clean(path)] = content
        return f"Wrote {path}."

    def edit_file(self, path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
        """Replace old_text with new_text in a file. It must occur once, unless replace_all is true."""
        text = self.files[self._existing(path)]
        if not old_text or old_text not in text:
            raise ModelRetry(f"old_text not found in {path}.")
        if text.count(old_text) > 1 and not replace_all:
            raise ModelRetry(f"old_text occurs {text.count(old_text)} times in {path}. Make it unique, or set replace_all.")
        self.files[_clean(path)] = text.replace(old_text, new_text)
        return f"Edited {path}."

    def delete_file(self, path: str) -> str:
        """Delete a file."""
        del self.files[self._existing(path)]
        return f"Deleted {path}."

    def add_note(self, text: str) -> str:
        """Add to the notes that you are shown in later conversations."""
        return self.replace_notes(self.files.get("NOTES.md", "") + text)

    def replace_notes(self, text: str) -> str:
        """Replace all of your notes."""
        self.files["NOTES.md"] = text + "\n"
        return "Notes saved."

    def load_skill(self, name: str, file: str = "SKILL.md") -> str:
        """Load the instructions of a skill, or another of its files."""
        return self.read_file(f"skills/{name}/{file}")

    def _under(self, path: str) -> list[str]:
        folder = _clean(path)
        return sorted(name for name in self.files if not folder or f"{name}/".startswith(f"{folder}/"))

    def _existing(self, path: str) -> str:
        if _clean(path) not in self.files:
            raise ModelRetry(f"File not found: {path}")
        return _clean(path)


def _clean(path: str) -> str:
    return posixpath.normpath(f"/{path}").lstrip("/")
