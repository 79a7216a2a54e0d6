"""Running an experiment, and comparing its conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import Floats, divide
from gazecast.analysis.core.errors import NotComputable, counted
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.dpm.dataset import Dataset, usable
from gazecast.analysis.dpm.evaluation import gain_text, interval_of, object_counts, precision_recall
from gazecast.analysis.dpm.experiments.definition import Entry, Experiment, entry_named
from gazecast.analysis.dpm.experiments.executors import run_jobs
from gazecast.analysis.dpm.experiments.jobs import Job, Split, rows_by_image, standard_scores, vote_of
from gazecast.analysis.dpm.experiments.maps import fitted_to
from gazecast.analysis.dpm.parameters import EvaluationParameters, ExperimentParameters

MEAN = "(mean)"
_PAPER_CLASSES = {
    "aeroplane", "bicycle", "boat", "cat", "cow", "diningtable", "dog", "horse", "motorbike", "sofa",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class ExperimentResult:
    title: str
    entries: tuple[Entry, ...]
    classes: tuple[str, ...]
    """With `MEAN` after them if there are several."""
    ap: Floats
    """(class, condition), from 0 to 1."""
    resampled_ap: Floats
    """(class, condition, resample). All share their resamples of the images, so differences are paired."""
    caption: str
    simulated: bool
    reference: int = 0

    def against(self, name: str) -> "ExperimentResult":
        """The same result, with gains over another condition."""
        return replace(self, reference=self.entries.index(entry_named(self.entries, name)))

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per class and condition, with 95% intervals."""
        rows = []
        for (at, label), (own, entry) in product(enumerate(self.classes), enumerate(self.entries)):
            ap, resampled = self.ap[at], self.resampled_ap[at]
            gain = ap[own] - ap[self.reference], *interval_of(resampled[own] - resampled[self.reference])
            gains = (None,) * 3 if own == self.reference else gain
            paper = entry.paper_map / 100 if entry.paper_map and label == MEAN else None
            rows.append((label, entry.name, ap[own], *interval_of(resampled[own]), *gains, paper))
        numbers = ("ap", "ap_low", "ap_high", "gain", "gain_low", "gain_high", "paper_ap")
        schema = {"class": pl.String, "condition": pl.String} | dict.fromkeys(numbers, pl.Float64)
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def summary(self) -> pl.DataFrame:
        """The rows of the mean, or of the only class."""
        return self.table.tail(len(self.entries))

    @property
    def by_class(self) -> pl.DataFrame:
        """AP in percent, with a row per condition."""
        percent = {label: (100 * own).round(1) for label, own in zip(self.classes, self.ap, strict=True)}
        return pl.DataFrame({"(condition)": [entry.name for entry in self.entries]} | percent)

    @property
    def measure(self) -> str:
        return "Mean AP" if len(self.classes) > 1 else f"AP on {self.classes[0]}"

    @property
    def verdict(self) -> str:
        summary = self.summary
        base = f"{self.measure} is {100 * summary['ap'][self.reference]:.1f} for {self.entries[self.reference].name}."
        if len(summary) == 1:
            return base
        best = (
            summary.drop_nulls("gain").sort("gain", descending=True, maintain_order=True).row(0, named=True)
        )
        return f"{base} The best of the others is {best['condition']}, at {gain_text(best)}."


def classes_for(dataset: Dataset, experiment: Experiment) -> Sequence[str]:
    """Those that the experiment names, or else those that the observers searched for, or else all."""
    present = {label.casefold() for label in dataset.box_counts}
    sought = [label for label in dataset.sought if label.casefold() in present]
    return experiment.classes or sought or list(dataset.box_counts)


def over_runs(estimates: Floats, seed: int) -> Floats:
    """The mean over training runs of (class, condition, run, the AP then its resamples over images).

    Each resample also draws the runs again, class by class. Drawing from n runs understates their variance
    by (n − 1) / n, which the weights make up for.
    """
    classes, _, runs, columns = estimates.shape
    shares = (
        np.random.default_rng([seed, runs]).multinomial(runs, [1 / runs] * runs, (classes, columns)) / runs
    )
    weights = 1 / runs + (shares - 1 / runs) * np.sqrt(runs / max(runs - 1, 1))
    weights[:, 0] = 1 / runs
    return np.asarray(np.einsum("cerb,cbr->ceb", estimates, weights).clip(0, 1))


def run_experiment(
    dataset: Dataset,
    experiment: Experiment,
    parameters: ExperimentParameters | None = None,
    progress: Progress = silent,
) -> ExperimentResult:
    """Train and score every condition on every class, all on the same images.

    After an interruption it goes on from there.

    >>> run_experiment(read_dataset("keys"), read_experiment("keys.toml")).verdict
    """
    parameters = parameters or ExperimentParameters()
    progress(0.0, "Reading the images")
    entries = experiment.only(parameters.conditions).entries
    wanted = parameters.classes or classes_for(dataset, experiment)
    labels = list(dict.fromkeys(map(dataset.class_named, wanted)))
    with_gaze = any(own.uses_fixations for entry in entries for own in entry.conditions)
    if not (viewed := usable(dataset.samples, with_gaze)):
        raise NotComputable(f"The experiment needs fixations, and {dataset.folder} has none.")
    conditions = {own: fitted_to(own, dataset, viewed) for entry in entries for own in entry.conditions}
    training = usable(dataset.training_half(experiment.seed), with_gaze)
    splits: Sequence[Split] = [Split.of(dataset, training, viewed)]
    if experiment.cross_validate:
        splits = Split.folds(splits[0].training, experiment.seed)
    test = [sample for split in splits for sample in split.test]
    objects = {label: object_counts(test, label) for label in labels}
    reasons = {label: f"The test images hold no '{label}'." for label in labels if not objects[label].any()}

    # Condition by condition, so that late integration finds the plain DPM done.
    runs = range(parameters.seeds or experiment.seeds)
    cases = list(product(runs, conditions, [label for label in labels if label not in reasons], splits))
    jobs = [
        Job(label, conditions[own].changed(seed=(own.seed + run) % 2**31), split)
        for run, own, label, split in cases
    ]
    found = {}
    for case, result in zip(
        cases, run_jobs(jobs, parameters.cluster, portion(progress, 0, 0.99)), strict=True
    ):
        if isinstance(result, NotComputable):
            reasons.setdefault(case[2], str(result))
        else:
            found[case] = result
    if not (kept := [label for label in labels if label not in reasons]):
        raise NotComputable(reasons[labels[0]])

    def estimate(label: str, entry: Entry, run: int) -> Floats:
        """The AP over all folds' test images, then its resamples."""
        by_image = []
        for split in splits:
            voters = [found[run, own, label, split] for own in entry.conditions]
            own = voters[0]
            if len(voters) > 1:
                ballots = [one | {"scores": standard_scores(one)} for one in voters]
                own = vote_of(ballots, np.ones(len(voters)), split.test, label)
            by_image += [
                (own["scores"][rows], own["outcomes"][rows]) for rows in rows_by_image(own, len(split.test))
            ]
        curve = precision_recall(by_image, objects[label], EvaluationParameters(seed=experiment.seed))
        return np.append(curve.ap, curve.resampled_ap)

    resampling = steps(list(product(kept, entries, runs)), portion(progress, 0.99, 1), "Resampling")
    by_run = np.array([estimate(*case) for case, _ in resampling])
    estimates = over_runs(by_run.reshape(len(kept), len(entries), len(runs), -1), experiment.seed)
    if {label.casefold() for label in kept} != _PAPER_CLASSES:
        entries = tuple(replace(entry, paper_map=None) for entry in entries)
    if len(kept) > 1:
        mean = divide(np.nansum(estimates, axis=0), np.isfinite(estimates).sum(axis=0), np.nan)
        estimates, kept = np.concatenate([estimates, mean[None]]), [*kept, MEAN]
    sizes = (
        f"{counted(len(splits[0].training.samples), 'training image')} and {counted(len(test), 'test image')}"
    )
    if experiment.cross_validate:
        sizes = f"two folds of the {counted(len(test), 'training image')}"
    if len(runs) > 1:
        sizes += f", mean of {len(runs)} seeds"
    left_out = [f"Left out '{label}'. {reason}" for label, reason in reasons.items()]
    caption = " ".join([f"{dataset.title}: {sizes}.", *dataset.notes(with_gaze), *left_out])
    return ExperimentResult(
        experiment.title,
        entries,
        tuple(kept),
        estimates[..., 0],
        estimates[..., 1:],
        caption,
        dataset.simulated,
    )
