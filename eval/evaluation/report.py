"""Compares the sides' results, task by task."""

import math
import random
import statistics
from collections.abc import Mapping, Sequence

from .bench import Result

Pair = tuple[Result, Result]

COLUMNS = [
    "Tasks",
    "houston passed",
    "Peer passed",
    "Only houston, only peer",
    "p",
    "houston's tokens per task",
    "Peer's",
    "Difference (95% interval)",
    "Difference where both passed",
]


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value: how often equal sides would split their disagreements this unevenly."""
    n = only_first + only_second
    return min(1.0, 2 * sum(math.comb(n, k) for k in range(min(only_first, only_second) + 1)) / (1 << n))


def interval(differences: Sequence[int]) -> tuple[float, float]:
    """A 95% bootstrap interval of the mean."""
    resample = random.Random(1).choices
    cuts = statistics.quantiles((statistics.fmean(resample(differences, k=len(differences))) for _ in range(10_000)), n=40)
    return cuts[0], cuts[-1]


def table(groups: Mapping[str, Sequence[Pair]]) -> str:
    """A Markdown row for each group of pairs, in which houston's result comes first."""
    rows = [COLUMNS, ["---"] * len(COLUMNS), *(_row(name, pairs) for name, pairs in groups.items())]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(name: str, pairs: Sequence[Pair]) -> list[str]:
    sides = list(zip(*pairs, strict=True))
    only_ours = sum(1 for ours, theirs in pairs if theirs.flaw and not ours.flaw)
    only_theirs = sum(1 for ours, theirs in pairs if ours.flaw and not theirs.flaw)
    differences = [ours.tokens - theirs.tokens for ours, theirs in pairs]
    where_both_passed = [ours.tokens - theirs.tokens for ours, theirs in pairs if not ours.flaw and not theirs.flaw]
    low, high = interval(differences)
    return [
        f"{len(pairs)} {name}",
        *(str(sum(not result.flaw for result in side)) for side in sides),
        f"{only_ours}, {only_theirs}",
        f"{mcnemar(only_ours, only_theirs):.2f}",
        *(f"{statistics.fmean(result.tokens for result in side):,.0f}" for side in sides),
        f"{statistics.fmean(differences):+,.0f} ({low:+,.0f} to {high:+,.0f})",
        f"{statistics.fmean(where_both_passed):+,.0f}" if where_both_passed else "none",
    ]
