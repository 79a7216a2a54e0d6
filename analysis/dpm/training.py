"""Training a model by latent SVM, in rounds that are stored as they finish."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gazecast.analysis.core.arrays import Floats, groups
from gazecast.analysis.core.cache import Arrays, digest, stored
from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.dpm import boxes, initial, positives, rounds
from gazecast.analysis.dpm.dataset import Dataset, GazeMaps, Pictures, Sample, usable
from gazecast.analysis.dpm.model import COMPACT_CHANNELS, HOG_CHANNELS, STAGES, Model, Training, View
from gazecast.analysis.dpm.model_file import view_arrays, views_from
from gazecast.analysis.dpm.parameters import TrainingParameters
from gazecast.analysis.dpm.positives import Positive
from gazecast.analysis.dpm.pyramid import FeatureStore, Picture
from gazecast.analysis.dpm.rounds import State, Trainer
from gazecast.analysis.dpm.search import COMPONENT

_ROUNDS = {
    rounds.WARPED: 1,
    rounds.LEFT_RIGHT: 2,
    rounds.MIXTURE: 1,
    rounds.PARTS: 3,
    rounds.ALL_NEGATIVES: 2,
}
_IMAGES_PER_ROUND = 80
_STORE_BYTES = 1_500_000_000
_DENSITY_SAMPLES_PER_CELL = 4
_THRESHOLD_SHARE = 0.25


def train(
    dataset: Dataset,
    label: str,
    parameters: TrainingParameters | None = None,
    progress: Progress = silent,
    *,
    samples: Sequence[Sample] | None = None,
    gaze_maps: GazeMaps | None = None,
    store: FeatureStore | None = None,
    on_round: Callable[[Floats], None] = lambda history: None,
) -> Model:
    """A model of one class. The same call after an interruption goes on from the last finished round.

    `samples` replaces the data set's training half, and `gaze_maps` the fixation density. `on_round` gets
    the first member's objective so far.

    >>> train(read_dataset("keys"), "key", TrainingParameters(clusters=1, parts=3))
    """
    parameters = parameters or TrainingParameters()
    label = dataset.class_named(label)
    samples = dataset.training_half(parameters.seed) if samples is None else samples
    chosen = usable(samples, Pictures(parameters, gaze_maps).need_fixations)
    if not chosen:
        raise NotComputable(f"{dataset.folder} has no fixations on its training images. Train without gaze.")
    store, members = store or FeatureStore(_STORE_BYTES), []
    for number, (own, share) in enumerate(steps(parameters.of_members(), progress), start=1):
        title = f"Member {number} of {parameters.members}: " if parameters.members > 1 else ""
        report = on_round if number == 1 else lambda history: None
        pictures = Pictures(own, gaze_maps, store)
        members.append(_train_member(dataset, label, chosen, pictures, titled(share, title), report))
    assert members[0].training
    record = replace(members[0].training, parameters=parameters)
    return replace(members[0], training=record, others=tuple(members[1:]))


def titled(progress: Progress, title: str) -> Progress:
    return lambda fraction, message: progress(fraction, message and title + message)


def _train_member(
    dataset: Dataset,
    label: str,
    chosen: Sequence[Sample],
    pictures: Pictures,
    progress: Progress,
    on_round: Callable[[Floats], None],
) -> Model:
    parameters = pictures.parameters

    def picture(index: int) -> Picture:
        return pictures(chosen[index])

    def survey(index: int) -> tuple[tuple[int, int], str, str]:
        own = picture(index)
        return own.size, chosen[index].content_digest(), digest(own.maps, *chosen[index].boxes_of(label))

    surveyed = in_threads(survey, range(len(chosen)), portion(progress, 0, 0.02), "Reading the images")
    sizes, contents, annotations = zip(*surveyed, strict=True)
    objects = _positives(chosen, sizes, label, parameters.clusters)
    negatives = [index for index, sample in enumerate(chosen) if not len(sample.boxes_of(label)[0])]
    if not negatives:
        with_gaze = " and with fixations" if pictures.need_fixations else ""
        raise NotComputable(
            f"Training needs images without '{label}'{with_gaze}, and the training half has none."
        )

    trainer = Trainer(picture, objects, parameters)
    state = _first_state(label, objects, picture(0))
    key = digest("dpm round", parameters, contents, annotations)
    plan, history = _plan(negatives, parameters), np.zeros((0, 4))
    efforts = [
        (len(images) + len(objects) / 2) * (3 if stage >= rounds.PARTS else 1) for stage, images in plan
    ]
    marks = 0.02 + 0.95 * np.cumsum([0, *efforts]) / sum(efforts)
    for number, (stage, images) in enumerate(plan):
        message = f"{STAGES[stage]} (round {number + 1} of {len(plan)})"
        share = portion(progress, marks[number], marks[number + 1], message)
        share(0.0, "")
        arrays = stored((key, number), partial(_run_round, trainer, state, stage, images, number, share))
        model = Model(label, views_from(arrays))
        state = State(model, arrays["shares"], arrays["records"], arrays["alphas"], arrays["objective"])
        history = np.vstack([history, [stage, *state.objective]])
        on_round(history)

    model, placed_count, densities = _finish(
        trainer, state.model, portion(progress, 0.97, 1, "Box prediction")
    )
    names = tuple(sample.name for sample in chosen)
    record = Training(
        parameters, dataset.title, names, contents, placed_count, history, densities[0], densities[1:]
    )
    return replace(model, training=record)


def _positives(
    samples: Sequence[Sample], sizes: Sequence[tuple[int, int]], label: str, clusters: int
) -> list[Positive]:
    """Each box that the smallest root can match, and its flipped twin."""
    least_area_px = positives.LEAST_OVERLAP * initial.ROOT_AREA_PX[0]
    found = []
    for index, (sample, size) in enumerate(zip(samples, sizes, strict=True)):
        own, difficult = sample.boxes_of(label)
        inside = boxes.clipped(own[~difficult], size)
        if np.any(boxes.areas(inside) < boxes.areas(own[~difficult]) / 4):
            extent = f"{size[1]} × {size[0]} pixels"
            raise NotComputable(f"A box of '{label}' lies mostly outside {sample.path}, which has {extent}.")
        found += [(index, box) for box in inside if boxes.areas(box) >= least_area_px]
    if len(found) < 2 * clusters:
        raise NotComputable(
            f"Training {counted(clusters, 'aspect cluster')} needs {2 * clusters} boxes of '{label}' of "
            f"{least_area_px:,.0f} pixels or more, and the training half has {len(found)}."
        )
    cluster_of = initial.aspect_clusters(np.array([box for _, box in found]), clusters)
    return [
        Positive(index, flip, boxes.flipped(box, sizes[index][1]) if flip else box, int(cluster))
        for (index, box), cluster in zip(found, cluster_of, strict=True)
        for flip in (False, True)
    ]


def _first_state(label: str, objects: Sequence[Positive], picture: Picture) -> State:
    channels = (COMPACT_CHANNELS if picture.compact else HOG_CHANNELS) + len(picture.maps)
    clusters = sorted({positive.cluster for positive in objects})
    shapes = [
        initial.root_shape(np.array([own.box for own in objects if own.cluster == c])) for c in clusters
    ]
    views = [View.of_root(np.zeros((channels, *shape), np.float32)) for shape in shapes]
    shares = np.full(len(views), 1 / len(views))
    return State(Model(label, tuple(views)), shares, np.zeros((0, 5), np.int64), np.zeros(0), np.zeros(3))


def _plan(negatives: list[int], parameters: TrainingParameters) -> list[tuple[int, list[int]]]:
    """Each round's stage and negative images. Until the last stage, rounds take turns through them."""
    order = np.random.default_rng(parameters.seed).permutation(negatives)
    stages = [stage for stage, count in _ROUNDS.items() for _ in range(count)]
    stages = [stage for stage in stages if parameters.parts or stage != rounds.PARTS]
    return [
        (stage, np.roll(order, -number * _IMAGES_PER_ROUND)[:count].tolist())
        for number, stage in enumerate(stages)
        for count in [len(order) if stage == rounds.ALL_NEGATIVES else _IMAGES_PER_ROUND]
    ]


def _run_round(
    trainer: Trainer, state: State, stage: int, images: list[int], number: int, progress: Progress
) -> Arrays:
    state = trainer.run(state, stage, images, number, progress)
    return view_arrays(state.model.views) | {k: v for k, v in vars(state).items() if k != "model"}


def _finish(trainer: Trainer, model: Model, progress: Progress) -> tuple[Model, int, tuple[Floats, ...]]:
    """The model with its box prediction and threshold, how many boxes it fits, and the mean densities."""
    placed = trainer.place(model, False, portion(progress, 0, 0.6))
    placements = np.concatenate([found.placements for _, found in placed])
    components, truth = placements[:, COMPONENT], np.array([positive.box for positive, _ in placed])
    filters = boxes.filter_boxes(model, placements, positives.INTERVAL)
    grids = _DENSITY_SAMPLES_PER_CELL * model.root_shapes
    common_grid = np.round(grids.mean(axis=0)).astype(int)

    def look(row: int) -> tuple[Floats, Floats, Floats]:
        picture = trainer.picture_of(placed[row][0])
        in_box, in_root = (
            picture.gaze_in(box[:2] - 1, boxes.sides(box) / grid[::-1], tuple(grid))
            for box, grid in ((truth[row], common_grid), (filters[row, 0], grids[components[row]]))
        )
        return (
            boxes.clipped(filters[row, 0], picture.size),
            in_box,
            in_root[..., :: -1 if components[row] % 2 else 1],
        )

    clipped, in_boxes, in_roots = zip(
        *in_threads(look, range(len(placed)), portion(progress, 0.6, 1)), strict=True
    )
    windows, is_original = np.array(clipped), np.array([not positive.flipped for positive, _ in placed])
    own_rows = [components == component for component in range(len(model.components))]
    box_weights = np.array(
        [boxes.fit_box_weights(windows[own], filters[own], truth[own]) for own in own_rows]
    )
    by_view = ([in_roots[row] for row in rows] for rows in groups(components // 2))
    densities = [np.mean(own, axis=0) for own in (in_boxes, *by_view)]
    # New objects score far lower than those trained on, so the threshold stays near the negatives' margin.
    weakest = np.quantile([found.scores[0] for _, found in placed], 0.05)
    threshold = float(-1 + _THRESHOLD_SHARE * (weakest + 1))
    return (
        replace(model, threshold=threshold, box_weights=box_weights),
        int(is_original.sum()),
        tuple(densities),
    )
