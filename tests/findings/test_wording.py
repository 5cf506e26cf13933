import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterprior.findings import Label, wording

RATIO = Label("Odds ratio", "log")


def read(text):
    return float(re.sub(r"[,%<>]", "", text))


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((0.87, 0.75, 1.01), "0.87 (0.75 to 1.01)"),
        ((1.5, 0.03, 76), "1.50 (0.030 to 76.0)"),
        ((2.3, 0.91, 12.4), "2.30 (0.91 to 12.4)"),
        ((1.002, 1.001, 1.003), "1.0020 (1.0010 to 1.0030)"),
        ((1, 1e-85, 1e85), "1.00 (<0.001 to >1,000)"),
        ((3.5e-30, 1.4e-96, 0.012), "<0.001 (<0.001 to 0.012)"),
        ((250_000, 200_000, 310_000), "250,000 (200,000 to 310,000)"),
    ],
)
def test_ratios_read_as_a_journal_prints_them(values, text):
    assert wording.estimate(*map(math.log, values), RATIO) == text


def test_a_limit_near_zero_shows_its_side():
    assert wording.interval(-0.004, 2.5) == "-0.004 to 2.50"
    assert wording.interval(-0.00002, 250.0).startswith("-")


def test_what_is_missing_or_unbounded_is_said_in_words():
    assert wording.estimate(None, None, None) == "not available"
    assert wording.interval(0.0, 1000.0, RATIO) == "1.00 to >1,000"
    assert wording.interval(0.0, math.inf) == "0 to infinite"


def test_no_proportion_is_given_an_impossible_value():
    points = Label("Risk difference", percent=True)
    assert wording.estimate(0.0, -1.96, 6.08, points) == "0% (<-100% to >100%)"
    assert wording.interval(1e-14, 1.0, points) == "<0.001% to 100%"
    assert wording.span([math.log(4.5e-14), math.log(0.75)], RATIO) == "<0.001 to 0.75"


@given(st.floats(0, 1))
def test_no_probability_reads_as_impossible_or_certain(chance):
    shown = read(wording.percent(chance))
    assert 0 < shown < 100
    assert shown == pytest.approx(100 * chance, abs=0.5001)


@given(st.floats(-1e-3, 1e-3).filter(lambda gap: abs(gap) > 1e-7), st.sampled_from([0.8, 0.95, 0.975, 0.99]))
def test_rounding_never_carries_a_probability_across_its_threshold(gap, threshold):
    shown = read(wording.percent(threshold + gap, against=threshold))
    assert (shown >= round(100 * threshold, 6)) == (gap > 0)


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e5))
def test_rounding_is_small_beside_the_interval(centre, half):
    limits = wording.interval(centre - half, centre + half).split(" to ")
    assert [read(limit) for limit in limits] == pytest.approx([centre - half, centre + half], abs=0.15 * half)


def test_rounding_noise_is_not_shown():
    assert wording.estimate(-1.4e-17, -0.0474, 0.0818, Label("", percent=True)) == "0.00% (-4.74% to 8.18%)"
    assert wording.number(437.49999999999) == wording.number(437.50000000001) == "438"
