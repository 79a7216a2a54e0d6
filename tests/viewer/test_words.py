import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazecast.analysis.stats.comparison import ComparisonParameters
from gazecast.analysis.stats.pvalues import ALPHA, p_statement, p_text
from gazecast.viewer.state.headings import Wording, readable


@given(st.floats(0, 1) | st.floats(0.0494, 0.0506))
def test_a_p_value_is_never_zero_and_keeps_its_side_of_the_level(p):
    text = p_text(p)
    if text.startswith("<"):
        assert p < float(text[1:]) <= ALPHA
    else:
        assert float(text) > 0 and (float(text) < ALPHA) == (p < ALPHA)
        assert float(text) == pytest.approx(p, abs=0.0051)


def test_p_values_have_few_digits():
    assert list(map(p_text, (0.0, 0.01234, 0.0496, 0.0997, 0.456, None))) == [
        "<0.001", "0.012", "0.0496", "0.10", "0.46", "",
    ]  # fmt: skip
    assert (p_statement(1e-9), p_statement(0.2)) == ("p < 0.001", "p = 0.20")


def test_sides_are_called_by_what_they_are():
    table = pl.DataFrame(
        {
            "more_in": ["B"],
            "only_a": [9],
            "p_adjusted": [1e-5],
            "group": ["{novice}"],
            "wait_s": [2.0],
            "note": [None],
        }
    )
    sides = ComparisonParameters(by="group", a="expert", b="{novice}")
    terms, rows = readable(table, Wording("compare", sides))
    assert [term.title for term in terms] == [
        "More gaze in",
        "Adjusted p",
        "Wait (s)",
        "Observers: only group expert",
    ]
    assert rows == [["group {novice}", "<0.001", "2", "9"]]
