import pytest
from evaluation.__main__ import main
from evaluation.task import INSTRUCTIONS
from evaluation.tasks import TASKS
from scripted import call
from starlette.responses import Response

TASK = TASKS["read"][0]


def test_both_sides_ask_alike(rig, model):
    model.play("Done.")
    for side in ("houston", "peer"):
        rig.attempt(side, TASKS["mcp"][0])
    for request in model.requests:
        assert [message["content"] for message in request["messages"]] == [INSTRUCTIONS, TASKS["mcp"][0].prompt]
        assert (request["temperature"], request["seed"], request["max_tokens"]) == (0, 1, 64)
    ours, theirs = ([tool["function"]["name"].removeprefix("shop__") for tool in request["tools"]] for request in model.requests)
    assert ours == theirs


@pytest.mark.parametrize("step", [call("read_file", path="absent"), call("read_file", wrong=1), call("ask_user", question="Which?")])
def test_a_loop_ends_at_the_limit(rig, model, side, step):
    model.play(step)
    result = rig.attempt(side, TASK)
    assert (result.flaw, result.tokens, len(model.requests)) == ("it needed more than 5 calls of the model", 535, 5)


def test_a_reply_that_is_cut_off_fails(rig, model, side):
    model.play("8431", finish="length")
    assert rig.attempt(side, TASK).flaw == "a reply was longer than 64 tokens"


def test_a_fetch_is_declined(rig, model, side):
    model.play(call("web_fetch", url=model.url), "Done.")
    rig.attempt(side, TASK)
    assert "did not approve" in model.requests[-1]["messages"][-1]["content"]


def test_a_server_with_no_usage_stops_the_run(rig, model, side):
    model.play("8431", usage=None)
    with pytest.raises(SystemExit, match="reports no usage"):
        rig.attempt(side, TASK)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_server_in_trouble_stops_the_run(rig, model, side, status):
    model.play(call("list_files"), Response("Try later.", status))
    with pytest.raises(SystemExit, match=f"answered {status}"):
        rig.attempt(side, TASK)


def test_a_wrong_url_stops_the_run(binary, model, tmp_path):
    with pytest.raises(SystemExit, match="answered 404"):
        main(["scripted", "--url", f"{model.url}/wrong", "--binary", str(binary), "--out", str(tmp_path)])
    assert not list(tmp_path.iterdir())


def test_a_run_is_resumed(binary, model, tmp_path, capsys):
    argv = ["scripted", "--url", model.url, "--binary", str(binary), "--out", str(tmp_path), "--split", "held-out"]
    model.play(call("list_files"), "45")
    main([*argv, "--side", "houston"])
    assert "no comparison" in capsys.readouterr().out
    model.play("Done.")
    main([*argv, "--resume"])
    assert len(model.requests) == 10
    assert "| 10 held-out | 0 | 0 | 0, 0 | 1.00 | 118 | 107 | +11 (+0 to +32) | none |" in capsys.readouterr().out
