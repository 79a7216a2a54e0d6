"""The maps that show what a test compared: sequences, null maps and contrasts."""

from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.saliency.models import model_titles
from gazecast.analysis.stats.cases import cases_of
from gazecast.analysis.stats.comparison import ComparisonParameters, contrast
from gazecast.analysis.stats.consistency import ConsistencyParameters, ConsistencyResult
from gazecast.analysis.stats.mocks import MockSource
from gazecast.analysis.stats.permutation import OTHERS_TITLE, PermutationParameters, null_map
from gazecast.analysis.stats.pvalues import ALPHA
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.map_choice import MapChoice, SurfaceMap

_NULL_TITLES = {"tested": "As tested", "permuted": "Permuted, as in the paper", "surrogate": "Surrogate"}


class _Sequence(Record):
    object: str
    view: str
    scene: str = ""
    observer: str
    source: tuple[str, ...] | None = None
    """For a mock sequence, the names of the case that it was recorded on."""
    parameters: ConsistencyParameters


def pair_panels(result: ConsistencyResult, row: int, n: int, m: int) -> tuple[MapChoice, ...]:
    """The paper's Figure 3: the real sequences of observers n and m, and m's mock if there is one."""
    pairs, (name, view, *scene) = result.pairs[row], result.cases[row]
    assert pairs is not None

    def panel(observer: int, source: tuple[str, ...] | None = None) -> MapChoice:
        shown = _Sequence(
            object=name,
            view=view,
            scene="".join(scene),
            observer=pairs.observers[observer],
            source=source,
            parameters=result.parameters,
        )
        return MapChoice(
            name="sequence", options=shown.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        )

    source = pairs.mock_source[n, m]
    return panel(n), panel(m), *([panel(m, result.sources[source])] if source >= 0 else [])


def null_panels(parameters: PermutationParameters, view: str, scene: str | None) -> tuple[MapChoice, ...]:
    options = parameters.model_dump(mode="json", exclude_unset=True)
    selection = Selection(view=(view,) if view else (), where=(f"scene={scene}",) if scene else ())
    return tuple(MapChoice(name=name, selection=selection, options=options) for name in _NULL_TITLES)


def evidence_map(study: Study, object_name: str, choice: MapChoice, progress: Progress) -> SurfaceMap:
    surface = study.surface(object_name)
    if choice.name == "sequence":
        return _sequence_map(study, object_name, _Sequence(**choice.options))
    if choice.name == "contrast":
        comparison = study.resolve(ComparisonParameters, ComparisonParameters(**choice.options))
        found = contrast(study, object_name, comparison, progress)
        return SurfaceMap(
            comparison.title,
            Field(surface, found.difference, "density", f"share of gaze per {surface.area_unit}"),
            "not seen by both",
            signed=True,
            outlined=found.significant,
            caption=f"outlined: adjusted p < {ALPHA}"
            if found.significant.any()
            else "no significant cluster",
        )
    parameters = study.resolve(PermutationParameters, PermutationParameters(**choice.options))
    values = null_map(study, object_name, choice.selection, choice.name, parameters, progress)
    return SurfaceMap(
        _NULL_TITLES[choice.name],
        Field(surface, values, "level", "saliency"),
        "not tested",
        has_outliers=True,
        caption=model_titles(study).get(parameters.model, OTHERS_TITLE),
    )


def _sequence_map(study: Study, object_name: str, shown: _Sequence) -> SurfaceMap:
    parameters = study.resolve(ConsistencyParameters, shown.parameters)
    names = [object_name, *([shown.source[0]] if shown.source else [])]
    cases = {case.names: case for case in cases_of(study, names, parameters.selection, parameters)}
    own = (object_name, shown.view, shown.scene) if shown.scene else (object_name, shown.view)
    case, source = cases.get(own), cases.get(shown.source or own)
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
    caption = f"from {source.label}" if shown.source else f"first {parameters.window_s:g} s"
    landed = gaze[gaze.points.landed]
    return SurfaceMap.plain(title, study.surface(object_name), gaze=landed, is_scanpath=True, caption=caption)
