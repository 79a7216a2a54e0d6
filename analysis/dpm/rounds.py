"""One round of training: place the positives, then mine negatives and solve, batch by batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, groups
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import in_threads, spans
from gazecast.analysis.core.progress import Progress, portion
from gazecast.analysis.dpm import initial, svm, vectors
from gazecast.analysis.dpm.examples import Examples
from gazecast.analysis.dpm.model import STAGES, Model, mirrored
from gazecast.analysis.dpm.parameters import TrainingParameters
from gazecast.analysis.dpm.positives import INTERVAL, Positive, Surroundings
from gazecast.analysis.dpm.pyramid import Level, Picture, cell_size_px
from gazecast.analysis.dpm.search import COMPONENT, Found, Scanner

WARPED, LEFT_RIGHT, MIXTURE, PARTS, ALL_NEGATIVES = range(len(STAGES))

NEGATIVE_BYTES = 1_200_000_000
SURROUNDINGS_BYTES = 600_000_000
_HARD_SCORE = -1.002
_MOST_PER_IMAGE = 30
_RANDOM_NEGATIVES = 600
_TOLERANCE = 0.004


@dataclass(frozen=True, eq=False)
class State:
    """All that one round hands to the next."""

    model: Model
    shares: Floats
    records: Ints
    alphas: Floats
    objective: Floats


class Trainer:
    """Runs rounds. What it keeps between them only saves time: a round's result follows from its state."""

    def __init__(
        self, picture: Callable[[int], Picture], boxes: Sequence[Positive], parameters: TrainingParameters
    ) -> None:
        self._picture, self.positives, self.parameters = picture, boxes, parameters
        self._surroundings: dict[Positive, Surroundings] = {}
        self._kept_bytes = 0
        self._examples: list[Examples] = []
        self._examples_of: Ints | None = None

    def picture_of(self, positive: Positive) -> Picture:
        picture = self._picture(positive.image)
        return picture.flipped() if positive.flipped else picture

    def run(
        self, state: State, stage: int, negatives: Sequence[int], number: int, progress: Progress
    ) -> State:
        model = state.model
        if stage == PARTS and not model.part_count:
            count, scale = self.parameters.parts, self.parameters.gaze_scale
            model = replace(
                model, views=tuple(initial.with_parts(view, count, scale) for view in model.views)
            )
        if stage == WARPED or model is not state.model:
            self._start_afresh(model, negatives, portion(progress, 0, 0.05))
        elif self._examples_of is None or not np.array_equal(self._examples_of, state.records):
            self._restore(state, portion(progress, 0, 0.05))
        self._examples_of = None
        placing = portion(progress, 0.05, 0.2)
        features = self._warped(model, placing) if stage == WARPED else self._latent(model, stage, placing)
        for examples, own in zip(self._examples, features, strict=True):
            examples.set_positives(own, self.parameters.cost)

        state = replace(state, model=model)
        batches = [negatives[:0]] if stage == WARPED else _batches(negatives, growing=stage != ALL_NEGATIVES)
        done = 0
        for batch in batches:
            start, done = done, done + len(batch)
            share = portion(progress, 0.2 + 0.8 * start / len(negatives), 0.2 + 0.8 * done / len(negatives))
            self._mine(state.model, batch, number, share)
            state = self._solve(state, stage >= MIXTURE, portion(share, 1, 1))
        self._examples_of = np.concatenate([examples.records for examples in self._examples])
        alphas = np.concatenate([examples.alphas for examples in self._examples])
        return replace(state, records=self._examples_of, alphas=alphas)

    def place(self, model: Model, own_cluster: bool, progress: Progress) -> list[tuple[Positive, Found]]:
        """The best placement of each positive that any root can overlap enough."""
        scanner = Scanner(model, INTERVAL)
        best = in_threads(
            lambda own: self._around(model, own).best_per_view(scanner), self.positives, progress
        )
        scores = np.array([[found.scores.max(initial=-np.inf) for found in own] for own in best])
        clusters = np.array([positive.cluster for positive in self.positives])
        fits_own = np.isfinite(scores[np.arange(len(scores)), clusters])
        views = np.where(fits_own & own_cluster, clusters, scores.argmax(axis=1))
        placed = np.isfinite(scores.max(axis=1))
        if len(set(views[placed])) < len(model.views):  # A view without positives would die.
            views = np.where(fits_own, clusters, views)
        if len(set(views[placed])) < len(model.views):
            raise NotComputable(
                f"The boxes of '{model.label}' in one aspect cluster are too small or too thin for its root "
                "filter. Use larger images, or fewer clusters."
            )
        return [(self.positives[at], best[at][views[at]]) for at in np.flatnonzero(placed).tolist()]

    def _around(self, model: Model, positive: Positive) -> Surroundings:
        if (around := self._surroundings.get(positive)) is None:
            around = Surroundings.of(model, self.picture_of(positive), positive.box)
            if self._kept_bytes + around.size_bytes <= SURROUNDINGS_BYTES:
                self._kept_bytes += around.size_bytes
                self._surroundings[positive] = around
        return around

    def _latent(self, model: Model, stage: int, progress: Progress) -> list[list[Floats]]:
        def vector(placed: tuple[Positive, Found]) -> Floats:
            levels = self._around(model, placed[0]).levels
            return vectors.feature_vectors(model, levels, placed[1].placements, INTERVAL).ravel()

        placed = self.place(model, stage == LEFT_RIGHT, portion(progress, 0, 0.9))
        features: list[list[Floats]] = [[] for _ in model.views]
        for (_, found), own in zip(
            placed, in_threads(vector, placed, portion(progress, 0.9, 1)), strict=True
        ):
            features[found.placements[0, COMPONENT] // 2].append(own)
        return features

    def _warped(self, model: Model, progress: Progress) -> list[list[Floats]]:
        def warp(positive: Positive) -> Floats:
            return initial.warped_features(
                self.picture_of(positive), positive.box, model.views[positive.cluster].shape
            )

        originals = [positive for positive in self.positives if not positive.flipped]
        warped, features = in_threads(warp, originals, progress), []
        for rows in groups(np.array([positive.cluster for positive in originals])):
            own = np.array([warped[row] for row in rows])
            weighted = own.copy()
            weighted[:, model.views[0].image_channels :] *= self.parameters.gaze_scale
            turn = initial.faces_other_way(weighted)
            own[turn] = mirrored(own[turn])
            features.append([np.append(root, np.zeros(3, np.float32)) for root in own])
        return features

    def _new_examples(self, model: Model) -> None:
        size_bytes, scale = NEGATIVE_BYTES // len(model.views), self.parameters.gaze_scale
        self._examples = [Examples(view, scale, len(self.positives), size_bytes) for view in model.views]

    def _start_afresh(self, model: Model, negatives: Sequence[int], progress: Progress) -> None:
        """Random windows, with parts at rest, give every view negatives to start from."""
        images = negatives[:10] if model.part_count else negatives
        count = len(model.views) * -(-_RANDOM_NEGATIVES // (1 + model.part_count) // len(images))

        def draw(image: int, picture: Picture) -> tuple[Ints, dict[int, Level]]:
            random = np.random.default_rng([self.parameters.seed, image])
            components = 2 * (np.arange(count) % len(model.views)) + random.integers(2, size=count)
            levels = random.integers(INTERVAL, picture.level_count(INTERVAL), count)
            cells = picture.size / cell_size_px(levels, INTERVAL)[:, None]
            roots = np.round(random.random((count, 2)) * (cells - model.root_shapes[components]))[:, ::-1]
            parts = 2 * roots[:, None] + np.array([model.components[own].anchors for own in components])
            placements = np.column_stack([components, levels, roots, parts.reshape(count, -1)]).astype(
                np.int64
            )
            return np.unique(placements, axis=0), {}

        self._new_examples(model)
        self._collect(model, images, draw, progress)

    def _restore(self, state: State, progress: Progress) -> None:
        self._new_examples(state.model)
        records, images = state.records, np.unique(state.records[:, 0]).tolist()
        self._collect(
            state.model, images, lambda image, _: (records[records[:, 0] == image, 1:], {}), progress
        )
        for view, examples in enumerate(self._examples):
            examples.sort()
            examples.alphas = state.alphas[records[:, 1 + COMPONENT] // 2 == view]

    def _mine(self, model: Model, images: Sequence[int], number: int, progress: Progress) -> None:
        """Neighbouring levels hold much the same windows, so a round looks at one level of each octave."""
        scanner = Scanner(model, INTERVAL)

        def hardest(image: int, picture: Picture) -> tuple[Ints, dict[int, Level]]:
            step = np.random.default_rng([self.parameters.seed, image]).integers(INTERVAL) + number
            octaves = picture.octaves(int(step) % INTERVAL, INTERVAL, scanner.levels_of(picture))
            levels = {level.index: level for level in octaves}
            return scanner.find(levels.values(), _HARD_SCORE, _MOST_PER_IMAGE).placements, levels

        self._collect(model, images, hardest, progress)

    def _collect(
        self,
        model: Model,
        images: Sequence[int],
        choose: Callable[[int, Picture], tuple[Ints, dict[int, Level]]],
        progress: Progress,
    ) -> None:
        """Add the placements that `choose` gives for each image. It may hand over levels that it has."""

        def extract(image: int) -> list[tuple[Ints, Floats]]:
            picture = self._picture(image)
            placements, levels = choose(image, picture)
            wanted = vectors.levels_under(model, placements, INTERVAL)
            levels = levels or picture.levels(INTERVAL, wanted)
            return [
                (
                    np.insert(own, 0, image, axis=1),
                    vectors.feature_vectors(model, levels, own, INTERVAL),
                )
                for own in map(placements.__getitem__, groups(placements[:, COMPONENT] // 2))
            ]

        for span in spans(len(images), 64):
            share = portion(progress, span.start / len(images), span.stop / len(images))
            for found in in_threads(extract, images[span], share):
                for records, features in found:
                    self._examples[records[0, 1 + COMPONENT] // 2].add_negatives(records, features)

    def _solve(self, state: State, coupled: bool, progress: Progress) -> State:
        views = state.model.views
        problems = [e.problem(s, v.bias) for e, s, v in zip(self._examples, state.shares, views, strict=True)]
        objective = svm.solve(problems, self.parameters.cost, _TOLERANCE, coupled, progress)
        views = tuple(map(Examples.take_solution, self._examples, problems, views))
        shares = np.array([problem.share for problem in problems])
        return replace(
            state, model=replace(state.model, views=views), shares=shares, objective=np.array(objective)
        )


def _batches(images: Sequence[int], growing: bool) -> list[Sequence[int]]:
    """Early batches are small: while the model changes fast, most of what it finds is soon easy."""
    batches, size = [], 16 if growing else 64
    while images:
        batches.append(images[:size])
        images, size = images[size:], min(2 * size, 128)
    return batches
