"""The lists in an analysis's dialog, from which objects, trials and a comparison's sides are picked."""

from typing import Any, get_args, get_origin

from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.saliency.models import model_titles
from gazecast.analysis.stats.analysis import Analysis
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.forms import Choices, Lists, ParameterForm
from gazecast.viewer.qt.pickers import ColumnPickers, Picker
from gazecast.viewer.state.columns import values_by_column
from gazecast.viewer.state.glossary import SCORE_WORDS, TEST_WORDS
from gazecast.viewer.state.maps import grouped_maps

_SIDES = {"a": "choose…", "b": "all the rest"}


def lists_for(study: Study, kind: type[Parameters]) -> Lists:
    """A list for each field of several values that is named after something in the study."""
    several = [name for name, field in kind.model_fields.items() if get_origin(field.annotation) is tuple]
    known = values_by_column(study) | {"object": study.objects}
    titled = {"model": grouped_maps(study, model_titles(study)), "of": {"": TEST_WORDS}}
    lists: dict[str, Picker | ColumnPickers] = {}
    for name in several:
        if name == "where":
            lists[name] = columns = ColumnPickers(at_first=2)
            columns.offer(values_by_column(study, *several))
        elif name in _SIDES and "by" in kind.model_fields:
            lists[name] = Picker(_SIDES[name])
        elif name in titled:
            lists[name] = picker = Picker()
            picker.offer_groups(titled[name])
        elif name in known:
            lists[name] = picker = Picker()
            picker.offer(known[name])
    return lists


def choices_for(study: Study, analysis: Analysis) -> Choices:
    """The analysis's own lists, with models in their groups and scores in words."""
    choices: dict[str, Any] = {}
    for name, titles in analysis.choices(study).items():
        if titles.keys() >= model_titles(study).keys():
            unset = {"": {"": titles[""]}} if "" in titles else {}
            choices[name] = unset | grouped_maps(study, {key: titles[key] for key in titles if key})
        else:
            choices[name] = titles
    if field := analysis.parameters.model_fields.get("score"):
        choices["score"] = {score: SCORE_WORDS[score] for score in get_args(field.annotation)}
    if "test" in analysis.parameters.model_fields:
        choices["test"] = {test: TEST_WORDS[test] for test in ("consistency", "permutation")}
    return choices


def first_sides(column: str, values: list[str]) -> dict[str, list[str]]:
    """Every other observer against the rest, or else two of the column's values."""
    values = [value for value in values if value] if len(values) > 2 else values
    return {"a": values[::2], "b": []} if column == "observer" else {"a": values[-2:-1], "b": values[-1:]}


def follow_column(form: ParameterForm[Any], columns: dict[str, list[str]]) -> None:
    """Keep the values of the column `by` in the lists of the two sides."""
    listed = form.parameters.by

    def offer(column: str) -> None:
        for side in _SIDES:
            if picker := form.findChild(Picker, side):
                picker.offer(columns.get(column, []))
                picker.setEnabled(column in columns)

    def follow(parameters: Any) -> None:
        nonlocal listed
        if parameters.by != listed:
            listed = parameters.by
            offer(listed)
            sides = first_sides(listed, columns[listed]) if listed in columns else {"a": [], "b": []}
            form.set_parameters(parameters.changed(**sides))

    offer(listed)
    form.changed.connect(follow)
