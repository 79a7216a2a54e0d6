"""GazeDPM's commands."""

import math
from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import App, Parameter, validators

from gazecast.analysis.core.errors import FileError, GazecastError, counted
from gazecast.analysis.core.progress import portion
from gazecast.analysis.dpm.dataset import Dataset
from gazecast.analysis.dpm.dataset_files import read_dataset, read_image_fixations
from gazecast.analysis.dpm.density import ImageFixations
from gazecast.analysis.dpm.model_file import load_model, save_model
from gazecast.analysis.dpm.parameters import (
    EvaluationParameters,
    ExperimentParameters,
    StudyImageParameters,
    TrainingParameters,
)
from gazecast.analysis.files.input import entry_named
from gazecast.cli.common import (
    FLATTENED,
    Output,
    Plot,
    RequiredOutput,
    StudyPath,
    check_outputs,
    deliver,
    opened,
    print_table,
    progress_bar,
    save_table,
    say,
    warn,
)

app = App(name="dpm", help="GazeDPM: detect objects in images with the help of gaze.")

ModelName: TypeAlias = Annotated[
    str,
    Parameter(name="model", help="A .npz or voc-release5 .mat file, or cat, dog, cat-plain or dog-plain."),
]
DatasetPath: TypeAlias = Annotated[
    Path, Parameter(name="dataset", help="A POET folder, or one with images/, boxes.csv and fixations.csv.")
]


@app.command(sort_key=0)
def detect(
    model: ModelName,
    image: Path,
    /,
    *,
    fixations: Path | None = None,
    threshold: float | None = None,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Find objects in one image. Boxes are 1-based and inclusive, best first.

    Parameters
    ----------
    image
        A JPEG, PNG, BMP, TIFF, WebP or PPM file.
    fixations
        A table with x, y and duration_s, or a data set that holds the image. A gaze model needs it.
    threshold
        The score to exceed, as in --threshold=-0.9. By default the model's own.
    """
    from gazecast.analysis.dpm import detection, inspection
    from gazecast.analysis.dpm.images import read_image

    if threshold is not None and math.isnan(threshold):
        raise GazecastError("The threshold must be a number.")
    check_outputs([Path(model), image, fixations, *_tables_in(fixations)], output, plot)
    loaded = load_model(model)
    if loaded.gaze_channels and fixations is None:
        raise FileError(
            model, "this model was trained with gaze and needs fixations; give them with --fixations"
        )
    gaze = read_image_fixations(fixations, image) if fixations else ImageFixations.none()
    if fixations and not loaded.gaze_channels:
        warn(["This is a plain DPM, so the fixations do not affect it."])
    picture = detection.picture_for(loaded, read_image(image), gaze)
    least = loaded.threshold if threshold is None else threshold
    with progress_bar() as progress:
        found = detection.detect(loaded, picture, least, progress)
        terms = detection.score_terms(loaded, picture, found)
    say(f"{loaded.label}: {counted(len(found), 'detection')} above {least:.3g}")
    deliver(found.table.hstack(terms), output)
    if plot:
        from gazecast.viewer.export.dpm import save_detections

        findings = inspection.Findings(loaded.kind, found, terms)
        save_detections(inspection.Inspection.of(picture.image, [findings], gaze, loaded), least, plot)
        say(f"Wrote {plot}")


@app.command(sort_key=1)
def train(
    dataset: DatasetPath,
    /,
    *,
    label: Annotated[str, Parameter(name="--class", help="The class to find.")],
    output: RequiredOutput,
    parameters: Annotated[TrainingParameters | None, FLATTENED] = None,
) -> None:
    """Train a model on half of a data set. After an interruption, the same command goes on from there."""
    from gazecast.analysis.dpm import training

    check_outputs([], output, None, (".npz",))
    if parameters and not parameters.gaze:
        used = parameters.without_gaze().model_dump()
        idle = [name for name, value in parameters.model_dump().items() if value != used[name]]
        warn([f"--{name.replace('_', '-')} is not used with --no-gaze." for name in idle])
    with progress_bar() as progress:
        loaded = read_dataset(dataset, portion(progress, 0, 0.02))
        model = training.train(loaded, label, parameters, portion(progress, 0.02, 1))
    save_model(output, model)
    assert model.training
    say(f"{model.description}, in {counted(len(model.training.images), 'training image')}")
    for note in loaded.notes(model.gaze_channels > 0):
        say(note)
    say(f"Wrote {output}")


@app.command(sort_key=2)
def evaluate(
    model: ModelName,
    dataset: DatasetPath,
    /,
    *,
    baseline: str | None = None,
    parameters: Annotated[EvaluationParameters | None, FLATTENED] = None,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Average precision, from 0 to 1 with its 95% interval, on the images that the model was not trained on.

    Parameters
    ----------
    baseline
        A second model of the class. The gain over it gets a paired interval.
    """
    from gazecast.analysis.dpm import evaluation

    models = [load_model(name) for name in (baseline, model) if name]
    with progress_bar() as progress:
        loaded = read_dataset(dataset, portion(progress, 0, 0.05))
        check_outputs(_files_of(loaded), output, plot)
        result = evaluation.evaluate(models, loaded, parameters, portion(progress, 0.05, 1))
    for note in result.notes:
        say(note)
    deliver(result.table, output)
    if plot:
        from gazecast.viewer.export.dpm import save_precision_recall

        save_precision_recall(result, plot)
        say(f"Wrote {plot}")


@app.command(sort_key=3)
def filters(
    model: ModelName, /, *, output: RequiredOutput, mirror_images: bool = False, member: int = 1
) -> None:
    """Draw a model's filters, as .png, .pdf or .svg.

    Parameters
    ----------
    mirror_images
        Also draw each component's mirror image.
    member
        Which member of a vote to draw.
    """
    from gazecast.viewer.export.dpm import save_filters

    loaded = load_model(model)
    if not 1 <= member <= len(loaded.members):
        raise FileError(
            model, f"it has {counted(len(loaded.members), 'member')}, so there is no member {member}"
        )
    save_filters(loaded, output, mirror_images=mirror_images, member=member - 1)
    say(f"{loaded.describe_member(member - 1)}\nWrote {output}")


@app.command(sort_key=4, name="dataset")
def dataset_(
    study: StudyPath,
    folder: Path,
    /,
    *,
    parameters: Annotated[StudyImageParameters | None, FLATTENED] = None,
) -> None:
    """Turn a 3D study into a data set, with one image per trial and one class per object.

    Parameters
    ----------
    folder
        A new or empty folder to write it into.
    """
    from gazecast.analysis.dpm.from_study import write_study_dataset

    loaded = opened(study)
    with progress_bar() as progress:
        write_study_dataset(loaded, folder, parameters, progress)
    written = read_dataset(folder)
    say(
        f"Wrote {counted(len(written.samples), 'image')} of {counted(len(written.box_counts), 'object')} to {folder}"
    )


@app.command(sort_key=5)
def experiment(
    dataset: DatasetPath,
    definition: Annotated[str, Parameter(name="experiment")] = "main",
    /,
    *,
    classes: Annotated[tuple[str, ...], Parameter(name="--class")] = (),
    conditions: Annotated[tuple[str, ...], Parameter(name="--condition")] = (),
    seeds: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=100))] = None,
    against: str | None = None,
    cluster: str = "",
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Compare conditions, as the paper's tables do. After an interruption, the same command goes on from there.

    Parameters
    ----------
    definition
        A TOML file, or main, each-kind, recipe, two-observers, figure-6, table-1 or table-3 to table-11.
    classes
        Only this class. It can be repeated.
    conditions
        Only this condition, by name. It can be repeated.
    seeds
        Train each detector this many times, so that the intervals include the chance in training.
    against
        The condition that gains are measured from. By default the first.
    cluster
        The address of a Dask scheduler, such as tcp://host:8786. Otherwise jobs run here.
    """
    from gazecast.analysis.dpm.experiments.definition import read_experiment
    from gazecast.analysis.dpm.experiments.experiment import run_experiment

    chosen = read_experiment(definition)
    if against:
        chosen.only(conditions).named(against)
    parameters = ExperimentParameters(classes=classes, conditions=conditions, seeds=seeds, cluster=cluster)
    with progress_bar(log_every_s=60) as progress:
        loaded = read_dataset(dataset, portion(progress, 0, 0))
        check_outputs([Path(definition), *_files_of(loaded)], output, plot)
        result = run_experiment(loaded, chosen, parameters, progress)
    result = result.against(against) if against else result
    save_table(result.table, output)
    say(f"{result.title}\n{result.caption}\n")
    if len(result.classes) > 1:
        say("AP in percent:")
        print_table(result.by_class, len(result.entries))
        say("")
    print_table(result.summary, len(result.entries))
    say(f"\n{result.verdict}")
    if plot:
        from gazecast.viewer.export.dpm import save_experiment

        save_experiment(result, plot)
    for path in filter(None, (output, plot)):
        say(f"Wrote {path}")


def _files_of(dataset: Dataset) -> list[Path]:
    return [*_tables_in(dataset.folder), *(sample.path for sample in dataset.samples)]


def _tables_in(folder: Path | None) -> list[Path]:
    return [entry_named(folder, name) for name in ("boxes.csv", "fixations.csv")] if folder else []
