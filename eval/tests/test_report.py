import pytest
from houston_eval.report import interval, mcnemar


@pytest.mark.parametrize(("first", "second", "p"), [(0, 0, 1), (3, 3, 1), (5, 0, 2 / 32), (0, 6, 2 / 64), (8, 1, 20 / 512)])
def test_mcnemar(first, second, p):
    assert mcnemar(first, second) == p


def test_the_interval_is_about_two_standard_errors_each_way():
    assert interval([40, 60] * 50) == pytest.approx((48, 52), abs=0.25)
