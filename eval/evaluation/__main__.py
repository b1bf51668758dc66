"""Runs the tasks through houston and through Pydantic AI, and prints how they compare."""

import argparse
import re
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import get_args

from . import bench, model_server, report
from .bench import Result, Side
from .relay import Relay
from .task import Split, Task
from .tasks import tasks_of


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="evaluation", description=__doc__)
    parser.add_argument("model", help="a name on Hugging Face, a .gguf file, or the name of a model at --url")
    parser.add_argument("--url", help="an OpenAI-compatible server that is running, such as http://127.0.0.1:11434/v1")
    parser.add_argument("--side", choices=get_args(Side), help="run only this side")
    parser.add_argument("--split", choices=get_args(Split), help="run and show only these tasks")
    parser.add_argument("--resume", action="store_true", help="keep the stored results, and run the rest")
    parser.add_argument("--out", type=Path, help="where results are stored (default: under bin/eval, by model and limits)")
    parser.add_argument("--binary", type=Path, default=Path("bin/houston"))
    parser.add_argument("--max-calls", type=int, default=5, help="calls of the model in one task (default: %(default)s)")
    parser.add_argument("--max-output", type=int, default=128, help="tokens in one reply (default: %(default)s)")
    args = parser.parse_args(argv)
    if not args.model:
        parser.error("name a model, as in: make eval MODEL=HuggingFaceTB/SmolLM2-1.7B-Instruct")
    if min(args.max_calls, args.max_output) < 1:
        parser.error("--max-calls and --max-output must be at least 1")
    args.out = args.out or Path("bin/eval", re.sub(r"[^\w.-]", "_", args.model), f"{args.max_calls}x{args.max_output}")
    return args


def stored(out: Path, side: Side, task: Task) -> Path:
    return out / f"{side}.{task.name}.json"


def run(args: argparse.Namespace, attempts: Sequence[tuple[Side, Task]]) -> None:
    server = nullcontext(args.url) if args.url else model_server.serve(args.model, args.out / "server.log")
    with server as url, bench.start(args.binary, args.model, Relay(url, args.max_calls, args.max_output)) as rig:
        for side, task in attempts:
            result = rig.attempt(side, task)
            stored(args.out, side, task).write_text(result.model_dump_json(indent=1), encoding="utf-8")
            verdict = f"FAIL {result.flaw!r:.100}" if result.flaw else "pass"
            print(f"{side:8}{task.name:18}{result.calls:2} calls {result.tokens:6} tokens  {verdict}", flush=True)


def compare(out: Path, splits: Sequence[Split]) -> str:
    def read(side: Side, task: Task) -> Result:
        return Result.model_validate_json(stored(out, side, task).read_bytes())

    try:
        groups: dict[str, list[report.Pair]] = {split: [(read("houston", t), read("peer", t)) for t in tasks_of(split)] for split in splits}
    except FileNotFoundError as missing:
        return f"There is no comparison until both sides have run: {missing.filename} is missing."
    if len(groups) > 1:
        groups["in all"] = [pair for pairs in groups.values() for pair in pairs]
    return report.table(groups)


def main(argv: Sequence[str] | None = None) -> None:
    args = parse(argv)
    splits = [args.split] if args.split else get_args(Split)
    # Tasks with the same tools run together, so that the server's prompt cache holds those.
    tasks = sorted((task for split in splits for task in tasks_of(split)), key=lambda task: task.shop is not None)
    attempts = [(side, task) for side in ([args.side] if args.side else get_args(Side)) for task in tasks]
    args.out.mkdir(parents=True, exist_ok=True)
    if not args.resume:
        for side, task in attempts:
            stored(args.out, side, task).unlink(missing_ok=True)
    if left := [(side, task) for side, task in attempts if not stored(args.out, side, task).exists()]:
        run(args, left)
    print(f"\n{compare(args.out, splits)}")


if __name__ == "__main__":
    main()
