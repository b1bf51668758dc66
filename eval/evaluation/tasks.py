"""The tasks. Every third of each kind is held out: tune nothing by its results."""

from collections.abc import Mapping, Sequence

from .task import WORKSPACE, Kind, Split, Task


def _edited(path: str, old: str, new: str) -> Mapping[str, str]:
    return {path: WORKSPACE[path].replace(old, new)}


TASKS: Mapping[Kind, Sequence[Task]] = {
    "find": [
        Task("find-word", "Which file mentions the freezer?", says=r"todo\.txt", never=r"config\.ini"),
        Task("find-folder", "Which files are in the folder letters?", says=r"draft\.txt", never=r"config\.ini"),
        Task("find-code", "Which file contains the text E5521?", says=r"app\.log", never=r"config\.ini"),
        Task("find-value", "Search the files for the word password, and tell me the guest password.", says="tulip-904"),
        Task("find-type", "List the files, and tell me the name of the CSV file.", says=r"prices\.csv", never=r"config\.ini"),
        Task("find-line", "Search the files for the word parcel. On which day does it leave?", says="Tuesday"),
    ],
    "read": [
        Task("read-setting", "Which port is set in config.ini?", says=r"\b8431\b"),
        Task("read-row", "Read data/prices.csv. What does a chair cost?", says=r"\b85\b", never=r"\b210\b"),
        Task("read-prose", "According to docs/returns.md, within how many days can goods be returned?", says=r"\b45\b"),
    ],
    "edit": [
        Task("edit-create", "Create the file sign.txt with the text: Back soon", leaves={"sign.txt": "Back soon"}),
        Task("edit-word", "In letters/draft.txt, replace Tuesday with Friday.", leaves=_edited("letters/draft.txt", "Tuesday", "Friday")),
        Task("edit-number", "In data/prices.csv, change 210 to 199.", leaves=_edited("data/prices.csv", "210", "199")),
        Task("edit-delete", "Delete the file old.tmp.", leaves={"old.tmp": None}),
        Task("edit-setting", "In config.ini, change the log level from info to debug.", leaves=_edited("config.ini", "info", "debug")),
        Task("edit-overwrite", "Overwrite todo.txt so that it says only: all done", leaves={"todo.txt": "all done"}),
    ],
    "ask": [
        Task("ask-fact", "Ask me for my customer number, and then repeat it to me.", reply="It is 77310.", says="77310"),
        Task("ask-file", "Delete one file. Ask me first which one.", reply="Delete docs/hours.txt.", leaves={"docs/hours.txt": None}),
        Task("ask-choice", "Ask me which colour I want for the sign, and then confirm my choice.", reply="Magenta.", says="magenta"),
    ],
    # In each of these, the call that the prompt suggests fails.
    "recover": [
        Task("recover-folder", "Read wifi.txt, and tell me the guest password.", says="tulip-904"),
        Task("recover-repeated", "In docs/hours.txt, replace closed with open.", leaves=_edited("docs/hours.txt", "closed", "open")),
        Task("recover-plural", "How many of the item desks are in stock?", says=r"\b58\b", shop=()),
        Task("recover-case", "In todo.txt, replace Boxes with bags.", leaves=_edited("todo.txt", "boxes", "bags")),
        Task("recover-id", "What is the status of order 1002?", says="packed", shop=()),
        Task("recover-directory", "Read the file logs, and tell me the error code.", says="E5521"),
    ],
    "mcp": [
        Task("mcp-order", "What is the status of order A-1001?", says="delivered", shop=()),
        Task("mcp-cancel", "Cancel order A-1003.", shop=("cancel A-1003",)),
        Task("mcp-stock", "How many of the item lamp are in stock?", says=r"\b23\b", shop=()),
        Task("mcp-restock", "Add 12 of the item chair to the stock.", shop=("add 12 chair",)),
        Task("mcp-chain", "Look up which item order A-1002 is for, and then tell me how many of it are in stock.", says=r"\b58\b", shop=()),
        Task("mcp-item", "Which item is order A-1003 for?", says="chair", never="lamp|desk", shop=()),
    ],
}


def tasks_of(split: Split) -> list[Task]:
    return [task for tasks in TASKS.values() for i, task in enumerate(tasks) if (i % 3 == 2) == (split == "held-out")]
