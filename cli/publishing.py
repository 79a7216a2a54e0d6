"""Commands that write figures, videos and the report."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gazecast.analysis.core.errors import GazecastError, listed
from gazecast.analysis.gaze.diagnosis import miss_warning
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.saliency.models import check_model
from gazecast.analysis.simulator import demo_folder
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.cli.common import (
    FLATTENED,
    OfTheMesh,
    RequiredOutput,
    StudyPath,
    opened,
    progress_bar,
    say,
    warn,
)
from gazecast.viewer.state.appearance import Appearance
from gazecast.viewer.state.content import subject_named
from gazecast.viewer.state.figure_spec import FigureSpec, Film, Page, PlotChoice, Side, saved_figure
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.map_choice import MapChoice
from gazecast.viewer.state.maps import map_titles


def figure(
    study: StudyPath,
    /,
    *,
    output: RequiredOutput,
    object: list[str] | None = None,
    model: list[str] | None = None,
    map: list[str] | None = None,
    side: list[Side] | None = None,
    plot: list[str] | None = None,
    title: str | None = None,
    heading: list[str] | None = None,
    name: str | None = None,
    mesh: OfTheMesh = None,
    page: Annotated[Page | None, FLATTENED] = None,
    appearance: Annotated[Appearance | None, FLATTENED] = None,
    parameters: Annotated[HeatMapParameters | None, FLATTENED] = None,
    selection: Annotated[Selection | None, FLATTENED] = None,
) -> None:
    """Draw gaze beside saliency, as .png, .tif, .pdf or .svg.

    Parameters
    ----------
    object
        The object or scene; repeat it for a grid of objects by maps.
    model
        The model beside the gaze (lee by default); may be repeated.
    map
        Show just this map, such as gaze, preference, shape or a model; may be repeated.
    side
        Show the object from this side; may be repeated. 'camera' is the saved camera, or where observers were.
    plot
        Add an analysis's plot, named as its command is, or as consistency:Effects; may be repeated.
    title
        The text above the figure; by default, what all its pictures have in common.
    heading
        Reword a heading or a colour bar's label, as "Gaze=Experts"; may be repeated.
    name
        Make a figure that was saved with the study again. Other options override its settings.
    """
    from gazecast.viewer.export.figure import write_figure

    loaded = opened(study, output, mesh=mesh)
    spec = _first_spec(loaded, name, object)
    look = spec.look
    for chosen in model or []:
        check_model(loaded, chosen)
    if model or map:
        first = [_map_named(loaded, chosen) for chosen in map] if map else look.panels[:1]
        look = look.changed(panels=(*first, *(MapChoice(name=chosen) for chosen in model or [])))
    look = look.changed(
        appearance=look.appearance.overridden(appearance),
        parameters=look.parameters.overridden(parameters),
        selection=look.selection.overridden(selection),
    )
    spec = spec.changed(
        objects=object or spec.objects,
        look=look,
        page=spec.page.overridden(page),
        sides=side or spec.sides,
        plots=[_plot_named(chosen, look) for chosen in plot] if plot else spec.plots,
        title=spec.title if title is None else title,
        headings=spec.headings | dict(_rewording(one) for one in heading or []),
    )
    with progress_bar() as progress:
        notes = write_figure(loaded, spec, output, progress)
    warn(notes)
    shown = (one for name in spec.objects for one in loaded.staging.objects_in(subject_named(loaded, name)))
    warn(miss_warning(loaded, one, look.parameters) for one in dict.fromkeys(shown))
    say(f"Wrote {output}")


def replay(
    study: StudyPath,
    /,
    *,
    object: str,
    output: RequiredOutput,
    model: str | None = None,
    mesh: OfTheMesh = None,
    film: Annotated[Film | None, FLATTENED] = None,
    parameters: Annotated[HeatMapParameters | None, FLATTENED] = None,
    selection: Annotated[Selection | None, FLATTENED] = None,
) -> None:
    """Animate the gaze on an object, or turn its finished map, as .mp4 or .gif.

    Parameters
    ----------
    object
        The object, named as its mesh file is, or a scene.
    model
        Show this model beside the gaze.
    """
    from gazecast.viewer.export.video import write_video

    loaded = opened(study, output, mesh=mesh)
    look = Look.first(loaded, model)
    look = look.changed(
        panels=look.panels[: 2 if model else 1],
        parameters=look.parameters.overridden(parameters),
        selection=selection or Selection(),
    )
    with progress_bar() as progress:
        notes = write_video(loaded, object, look, film or Film(), output, progress=progress)
    warn(notes)
    say(f"Wrote {output}")


def report(
    study: StudyPath,
    /,
    *,
    output: RequiredOutput,
    model: str | None = None,
    seed: int | None = None,
    also: Annotated[list[str] | None, Parameter(name="--with")] = None,
    earlier_runs: bool = True,
    mesh: OfTheMesh = None,
) -> None:
    """Write everything in one self-contained .html page, with the study's saved parameters.

    Parameters
    ----------
    model
        The model to show, test and score (lee by default).
    seed
        Seed of the random numbers.
    also
        Run this analysis too, named as its command is; may be repeated.
    earlier_runs
        Also hold the analyses that you have run on this study, in the window or by command.
    """
    from gazecast.analysis.stats.consistency import ConsistencyParameters
    from gazecast.analysis.stats.permutation import PermutationParameters
    from gazecast.analysis.stats.scores import ScoreParameters
    from gazecast.viewer.export.report import write_report

    loaded, options = opened(study, output, mesh=mesh), {"model": model, "seed": seed}
    given = [
        kind.model_validate(
            {
                name: value
                for name, value in options.items()
                if value is not None and name in kind.model_fields
            }
        )
        for kind in (ConsistencyParameters, PermutationParameters, ScoreParameters)
    ]
    with progress_bar() as progress:
        write_report(loaded, output, given, progress, also=tuple(also or ()), earlier_runs=earlier_runs)
    say(f"Wrote {output}")


def without_display(path: Path | None) -> None:
    """What `gazecast [PATH]` does where no window can open."""
    say("There is no display, so here is a report in place of the window.")
    with progress_bar() as progress:
        path = path or demo_folder(progress)
    report(path, output=Path(f"gazecast-{path.resolve().stem}.html").resolve())


def _map_named(study: Study, name: str) -> MapChoice:
    if name not in (known := map_titles(study)):
        raise GazecastError(f"There is no map '{name}'; there are {listed(known, 40)}.")
    return MapChoice(name=name)


def _plot_named(name: str, look: Look) -> PlotChoice:
    """Its analysis runs with the study's saved parameters, and with those of the heat maps that it shares."""
    from gazecast.analysis.stats.analysis import analysis_of, entry_named

    analysis, _, title = name.partition(":")
    shared = set(analysis_of(entry_named(analysis)).parameters.model_fields)
    parameters = look.parameters.model_dump(mode="json", exclude_unset=True, include=shared)
    return PlotChoice(analysis=analysis, plot=title, parameters=parameters)


def _rewording(option: str) -> tuple[str, str]:
    automatic, equals, own = option.partition("=")
    if not equals:
        raise GazecastError(
            f"--heading takes the heading, '=' and your text, as \"Gaze=Experts\"; not '{option}'."
        )
    return automatic.strip(), own.strip()


def _first_spec(study: Study, name: str | None, objects: list[str] | None) -> FigureSpec:
    saved = list(study.settings.figures)
    if name is not None or (not objects and len(saved) == 1):
        return saved_figure(study, name or saved[0])
    if not objects and len(study.objects) > 1:
        by_name = f", or a saved figure with --name: {listed(saved)}" if saved else ""
        raise GazecastError(
            f"Choose an object with --object: {listed([*study.scenes, *study.objects], 30)}{by_name}."
        )
    return FigureSpec(objects=tuple(objects or study.objects), look=Look.first(study))
