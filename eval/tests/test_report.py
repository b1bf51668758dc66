import pytest
from evaluation.bench import Result
from evaluation.report import interval, mcnemar, table


@pytest.mark.parametrize(("first", "second", "p"), [(0, 0, 1), (3, 3, 1), (5, 0, 2 / 32), (0, 6, 2 / 64), (8, 1, 20 / 512)])
def test_mcnemar(first, second, p):
    assert mcnemar(first, second) == p


def test_the_interval_is_about_two_standard_errors_each_way():
    assert interval([40, 60] * 50) == pytest.approx((48, 52), abs=0.25)


def test_a_cheap_failure_is_left_out_where_both_passed():
    passed, dearer, gave_up = (Result(flaw=flaw, tokens=tokens, calls=2) for flaw, tokens in [("", 100), ("", 130), ("no", 10)])
    row = table({"tasks": [(dearer, passed), (gave_up, passed)]}).splitlines()[-1]
    assert row == "| 2 tasks | 1 | 2 | 0, 1 | 1.00 | 70 | 100 | -30 (-90 to +30) | +30 |"
