import pytest
from evaluation.task import WORKSPACE, Outcome
from evaluation.tasks import TASKS, tasks_of
from scripted import call

BY_NAME = {task.name: task for tasks in TASKS.values() for task in tasks}


def read(path):
    return call("read_file", path=path)


def edit(path, old, new, **more):
    return call("edit_file", path=path, old_text=old, new_text=new, **more)


ASK = call("ask_user", question="Which?")

# The calls, and then what to answer. That is copied from the last result.
SOLUTIONS = {
    "find-word": [call("search_files", pattern="freezer"), "todo.txt"],
    "find-folder": [call("list_files", path="letters"), "draft.txt"],
    "find-code": [call("search_files", pattern="E5521"), "logs/app.log"],
    "find-value": [call("search_files", pattern="password"), "tulip-904"],
    "find-type": [call("list_files"), "data/prices.csv"],
    "find-line": [call("search_files", pattern="parcel"), "Tuesday"],
    "read-setting": [read("config.ini"), "8431"],
    "read-row": [read("data/prices.csv"), "85"],
    "read-prose": [read("docs/returns.md"), "45 days"],
    "edit-create": [call("write_file", path="sign.txt", content="Back soon\n"), "sign.txt"],
    "edit-word": [edit("letters/draft.txt", "Tuesday", "Friday"), "draft.txt"],
    "edit-number": [edit("data/prices.csv", "210", "199"), "prices.csv"],
    "edit-delete": [call("delete_file", path="old.tmp"), "Deleted"],
    "edit-setting": [edit("config.ini", "= info", "= debug"), "config.ini"],
    "edit-overwrite": [call("write_file", path="todo.txt", content="all done"), "todo.txt"],
    "ask-fact": [ASK, "77310"],
    "ask-file": [ASK, call("delete_file", path="docs/hours.txt"), "Deleted"],
    "ask-choice": [ASK, "Magenta"],
    "recover-folder": [read("wifi.txt"), read("docs/wifi.txt"), "tulip-904"],
    "recover-repeated": [edit("docs/hours.txt", "closed", "open"), edit("docs/hours.txt", "closed", "open", replace_all=True), "hours"],
    "recover-plural": [call("get_stock", item="desks"), call("get_stock", item="desk"), "58"],
    "recover-case": [edit("todo.txt", "Boxes", "bags"), edit("todo.txt", "boxes", "bags"), "todo.txt"],
    "recover-id": [call("get_order", order_id="1002"), call("get_order", order_id="A-1002"), "packed"],
    "recover-directory": [read("logs"), read("logs/app.log"), "E5521"],
    "mcp-order": [call("get_order", order_id="A-1001"), "delivered"],
    "mcp-cancel": [call("cancel_order", order_id="A-1003"), "canceled"],
    "mcp-stock": [call("get_stock", item="lamp"), "23"],
    "mcp-restock": [call("add_stock", item="chair", count=12), "Added"],
    "mcp-chain": [call("get_order", order_id="A-1002"), call("get_stock", item="desk"), "58"],
    "mcp-item": [call("get_order", order_id="A-1003"), "chair"],
}


def test_a_third_of_each_kind_is_held_out():
    held_out = tasks_of("held-out")
    for tasks in TASKS.values():
        assert 3 * sum(task in held_out for task in tasks) == len(tasks)
    assert sorted(task.name for task in held_out + tasks_of("tuning")) == sorted(SOLUTIONS)


@pytest.mark.parametrize("name", BY_NAME)
def test_a_solution_passes(rig, model, side, name):
    steps = SOLUTIONS[name]
    model.play(*steps)
    result = rig.attempt(side, BY_NAME[name])
    assert (result.flaw, result.calls, result.tokens) == ("", len(steps), 107 * len(steps))
    last_call = max(i for i, message in enumerate(model.requests[-1]["messages"]) if message.get("tool_calls"))
    assert steps[-1] in str(model.requests[-1]["messages"][last_call + 1 :])


@pytest.mark.parametrize("name", BY_NAME)
def test_doing_nothing_fails(name):
    task = BY_NAME[name]
    for answer in ("", "Done.", task.prompt):
        assert task.flaw(Outcome(answer, WORKSPACE, asked=True), ())


def test_a_lucky_guess_fails(rig, model, side):
    model.play("Tuesday")
    assert rig.attempt(side, BY_NAME["find-line"]).flaw == "it called no tool"


@pytest.mark.parametrize("task", TASKS["recover"], ids=lambda task: task.name)
def test_the_suggested_call_is_not_enough(rig, model, side, task):
    *calls, answer = SOLUTIONS[task.name]
    model.play(calls[0], "Done.")
    result = rig.attempt(side, task)
    assert result.flaw
    assert not task.says or answer not in model.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("name", "outcome", "changes", "flaw"),
    [
        ("read-setting", Outcome("8431", {**WORKSPACE, "stray.txt": ""}), (), "stray.txt"),
        ("read-setting", Outcome("8431", WORKSPACE, error="it broke"), (), "it broke"),
        ("find-word", Outcome(", ".join(WORKSPACE), WORKSPACE), (), "the answer"),
        ("ask-choice", Outcome("Magenta", WORKSPACE), (), "did not ask"),
        ("mcp-restock", Outcome("Added.", WORKSPACE), ("add 12 chair", "add 12 chair"), "the shop's changes"),
    ],
)
def test_a_right_answer_is_not_enough(name, outcome, changes, flaw):
    assert flaw in BY_NAME[name].flaw(outcome, changes)
