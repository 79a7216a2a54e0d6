"""The maps that show what a test compared: sequences, null maps and contrasts."""

import numpy as np

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.saliency.models import model_titles
from gazecast.analysis.stats.cases import case_label, cases_of
from gazecast.analysis.stats.comparison import ComparisonParameters, contrast
from gazecast.analysis.stats.consistency import ConsistencyParameters, ConsistencyResult
from gazecast.analysis.stats.mocks import MockSource
from gazecast.analysis.stats.permutation import OTHERS_TITLE, PermutationParameters, null_map
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.maps import MapChoice, SurfaceMap

_NULL_TITLES = {"tested": "As tested", "permuted": "Permuted (p_paper)", "surrogate": "Surrogate (p)"}


class _Sequence(Record):
    object: str
    view: str
    observer: str
    source: tuple[str, str] | None = None
    """For a mock sequence, the object and view that it was recorded on."""
    parameters: ConsistencyParameters


def pair_panels(result: ConsistencyResult, row: int, n: int, m: int) -> tuple[MapChoice, ...]:
    """The paper's Figure 3: the real sequences of observers n and m, and m's mock if there is one."""
    pairs, (name, view) = result.pairs[row], result.table["object", "view"].row(row)
    assert pairs is not None

    def panel(observer: int, source: tuple[str, str] | None = None) -> MapChoice:
        shown = _Sequence(
            object=name,
            view=view,
            observer=pairs.observers[observer],
            source=source,
            parameters=result.parameters,
        )
        return MapChoice(
            name="sequence", options=shown.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        )

    source = pairs.mock_source[n, m]
    return panel(n), panel(m), *([panel(m, result.sources[source])] if source >= 0 else [])


def null_panels(parameters: PermutationParameters, view: str) -> tuple[MapChoice, ...]:
    options = parameters.model_dump(mode="json", exclude_unset=True)
    return tuple(
        MapChoice(name=name, selection=Selection(view=(view,) if view else ()), options=options)
        for name in _NULL_TITLES
    )


def evidence_map(study: Study, object_name: str, choice: MapChoice, progress: Progress) -> SurfaceMap:
    refinement = refine(study.mesh_file(object_name).mesh)
    if choice.name == "sequence":
        return _sequence_map(study, object_name, _Sequence(**choice.options))
    if choice.name == "contrast":
        comparison = study.resolve(ComparisonParameters, ComparisonParameters(**choice.options))
        found = contrast(study, object_name, comparison, progress)
        detail = refinement.interpolate(found.difference)
        outlined = refinement.interpolate(1.0 * found.significant) > 0.5
        quantity = f"share of gaze per {study.settings.units or 'unit'}²"
        title, caption = (
            comparison.title,
            "outlined: p < 0.05" if outlined.any() else "no significant cluster",
        )
        return SurfaceMap(
            title,
            quantity,
            found.difference,
            detail,
            "not seen by both",
            True,
            outlined=outlined,
            caption=caption,
        )
    parameters = study.resolve(PermutationParameters, PermutationParameters(**choice.options))
    values = null_map(
        study, object_name, next(iter(choice.selection.view), ""), choice.name, parameters, progress
    )
    caption = model_titles(study).get(parameters.model, OTHERS_TITLE)
    return SurfaceMap(
        _NULL_TITLES[choice.name],
        "saliency",
        values,
        refinement.interpolate(values),
        "not tested",
        has_outliers=True,
        caption=caption,
    )


def _sequence_map(study: Study, object_name: str, shown: _Sequence) -> SurfaceMap:
    parameters = study.resolve(ConsistencyParameters, shown.parameters)
    names = [object_name, *([shown.source[0]] if shown.source else [])]
    cases = {
        (case.object_name, case.view): case
        for case in cases_of(study, names, parameters.selection, parameters)
    }
    case, source = cases.get((object_name, shown.view)), cases.get(shown.source or (object_name, shown.view))
    if (
        case is None
        or source is None
        or case.gaze is None
        or shown.observer not in case.gaze.fixations.observer
    ):
        raise NotComputable(f"{shown.observer} has no such sequence on '{object_name}'.")
    if shown.source:
        gaze = MockSource(study, [case, source], parameters).sequence(case, source, shown.observer)
    else:
        gaze = case.gaze[case.gaze.fixations.observer == shown.observer]
    title = f"{shown.observer}, {'mock' if shown.source else 'real'}"
    caption = f"from {case_label(*shown.source)}" if shown.source else f"first {parameters.window_s:g} s"
    blank = np.zeros(len(case.mesh)), np.zeros(len(refine(case.mesh).fine))
    return SurfaceMap(title, "", *blank, gaze=gaze[gaze.points.landed], is_scanpath=True, caption=caption)
