import pytest

from gazecast.analysis.study.settings import Exclusion, read_settings, update_settings

TYPED = """\
version = 1

# Decided on 3 May
[[exclusions]]
observer = 7  # slipped twice

# Asked to stop
[[exclusions]]
object='cat'  # only this one
observer='p03'

# As in the paper

[parameters.heatmap]
sigma_deg = 1.0

# For the poster
[figures.first]
objects = ["cat"]

# For the talk
[figures.second]
objects = ["owl"]
# Still to check
"""


@pytest.fixture(params=["\n", "\r\n"])
def path(request, tmp_path):
    (tmp_path / "study.toml").write_text(TYPED, newline=request.param)
    return tmp_path / "study.toml"


def lines_of(text):
    return [line for line in text.splitlines() if line]


def test_an_exclusion_comes_and_goes_without_a_trace(path):
    typed = read_settings(path).exclusions
    update_settings(path, {("exclusions",): [*typed, Exclusion(observer="p05")]})
    assert [rule.observer for rule in read_settings(path).exclusions] == ["7", "p03", "p05"]
    added = TYPED.replace("# As in", '[[exclusions]]\nobserver = "p05"\n# As in')
    assert lines_of(path.read_text()) == lines_of(added)
    update_settings(path, {("exclusions",): typed})
    assert path.read_text() == TYPED


@pytest.mark.parametrize(
    "changes",
    [
        {("exclusions",): None},
        {("exclusions",): [Exclusion(observer="7")]},
        {("parameters", "heatmap"): {"sigma_deg": 2.0}},
        {("figures", "first"): None},
        {("figures", "first"): {"objects": ["bust"], "page": {"dpi": 72}}},
        {("figures", "second"): None},
    ],
)
def test_the_comments_above_tables_outlive_any_change(path, changes):
    update_settings(path, changes)
    lines, typed = lines_of(path.read_text()), lines_of(TYPED)
    assert sorted(line for line in lines if line[0] == "#") == sorted(
        line for line in typed if line[0] == "#"
    )
    for header in {"[parameters.heatmap]", "[figures.first]", "[figures.second]"}.intersection(lines):
        assert lines[lines.index(header) - 1] == typed[typed.index(header) - 1]
