"""A report's methods, written from what the study records and from the parameters that were really used."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from gazecast.analysis.core.arrays import Ints
from gazecast.analysis.core.errors import counted, joined
from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.preference import ONE_SIDE_DEG
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.import_log import TrialRecord, current_trials, read_log
from gazecast.analysis.tracking.importing.settings import tracking_settings

_REFERENCES = (
    "Wang, Lindlbauer, Lessig, Maertens and Alexa (2016). Measuring the visual saliency of 3D printed objects. "
    "IEEE Computer Graphics and Applications.",
    "Lee, Varshney and Jacobs (2005). Mesh saliency. ACM Transactions on Graphics 24(3).",
)
_SOURCES = {
    "Obuchowski and Rockette 1995": "Obuchowski and Rockette (1995). Hypothesis testing of diagnostic accuracy for "
    "multiple readers and multiple tests: an ANOVA approach with dependent observations. Communications in "
    "Statistics – Simulation and Computation 24(2).",
    "Li et al. 2018": "Li, Morgan and Zaslavsky (2018). Balancing covariates via propensity score weighting. "
    "Journal of the American Statistical Association 113(521).",
}
"""By how a section's methods cite them. Only those that are cited are listed."""
_MOST_GROUPS = 6  # A column with more values describes each observer, and not groups of them.
_LARGEST_MEASURE = 9999  # Longer numbers are dates of birth, telephone numbers or ids.


def references(methods: str) -> list[str]:
    return [*_REFERENCES, *(text for cited, text in _SOURCES.items() if cited in methods)]


def study_methods(study: Study) -> dict[str, str]:
    """Paragraphs by their titles. What the study does not record is said to be missing, never guessed."""
    records = current_trials(study) if len(study.fixations) else []
    used = [record for record in records if record.fixations]
    simulated = "The data are simulated." if study.settings.simulated else ""
    paragraphs = {"Observers": joined(simulated, _observers(study), by=" ")}
    if used:
        paragraphs |= {
            "Tracker and rate": _tracker(used),
            "Calibration": _calibration(study, used),
            "Pose": _pose(used),
            "Fixations": _detection(study),
        }
    else:
        paragraphs["Tracker, rate, calibration and pose"] = (
            f"The study does not record the tracker, its rate, the calibration or the source of the head's pose: "
            f"{_why_unrecorded(study)}. Take them from your own notes."
        )
    if study.motion.tracks:
        paragraphs["Moving objects"] = (
            "Rays were carried into a moving object's frame by its pose in the middle of each fixation."
        )
    return paragraphs | {"Exclusions": _exclusions(study, records)}


def maps_text(study: Study, heat: HeatMapParameters, model: str) -> str:
    sentences = []
    if len(study.fixations):
        equal = ", with every observer weighted equally" if heat.equal_observers else ""
        sentences += [
            f"Each fixation was placed {heat.methods}.",
            f"Heat maps spread each fixation over the surface visible from its eye by a Gaussian in visual angle "
            f"(σ = {heat.sigma_deg:g}°) times the solid angle, weighted by {heat.weight}{equal}, over whole trials.",
            f"Where the eyes' directions spread by more than {ONE_SIDE_DEG:g}°, the map shown is preference: the heat "
            "map divided by the one that gaze uniform over the object's picture would give from the same viewpoints, "
            "with the density of one fixation added to both.",
        ]
    if study.files.gaze_maps:
        sentences.append(
            f"Pooled dwell was smoothed along the surface (σ = {heat.pooled_sigma_percent:g}% of the diagonal), "
            "and pooled densities were taken as they are."
        )
    sentences.append(
        "Each map is a translucent layer on the object, and no two objects share a colour scale."
    )
    if model == "lee":
        sentences.append("Mesh saliency follows Lee et al. (2005), with vertices weighted by area.")
    return " ".join(sentences)


def _observers(study: Study) -> str:
    if len(study.fixations) == 0:
        if study.files.gaze_maps:
            return "The study has pooled gaze only, and does not record how many observers gave it."
        return "The study has no gaze."
    kept = study.fixations[study.included]
    observers, firsts = np.unique(kept.observer, return_index=True)
    sentences = [
        f"The analyses rest on {counted(len(observers), 'observer')}, who gave {counted(len(kept), 'fixation')} "
        f"in {counted(len(kept.trials()), 'trial')}."
    ]
    for column in study.participants.columns if study.participants and len(kept) else ():
        if column in kept.columns:
            sentences.append(_spread_of(column, kept.columns[column][firsts].tolist()))
    return joined(*sentences, by=" ")


def personal_columns(study: Study) -> list[str]:
    """The participants' columns that tell of single people, as names do. A report is passed on, and omits them."""
    _, firsts = np.unique(study.fixations.observer, return_index=True)
    columns, own = study.fixations.columns, study.participants.columns if study.participants else ()
    return [name for name in own if name in columns and not _forms_groups(columns[name][firsts].tolist())]


def _forms_groups(values: list[str]) -> bool:
    return len(set(values)) <= min(_MOST_GROUPS, len(values) - 1)


def _spread_of(column: str, values: list[str]) -> str:
    """How the observers divide by one of their columns. A column of names or notes gives nothing."""
    counts = Counter(values)
    if _forms_groups(values):
        groups = ", ".join(f"{value or 'not given'} (n = {counts[value]})" for value in distinct(values))
        return f"By {column}: {groups}."
    try:
        numbers = [float(value) for value in values if value]
    except ValueError:
        return ""
    if not numbers or max(numbers) > _LARGEST_MEASURE:
        return ""
    return f"Their {column} ran from {min(numbers):g} to {max(numbers):g}."


def _why_unrecorded(study: Study) -> str:
    if len(study.fixations) == 0:
        return "it has no recordings' fixations"
    if read_log(study).trials:
        return "fixations.csv has changed since the import, so import.json may no longer describe it"
    return "its fixations were not imported from recordings by Gazecast"


def _tracker(records: Sequence[TrialRecord]) -> str:
    if not any(record.tracker for record in records):
        return _from_older_import("the tracker or its rate")
    sentences = []
    for tracker in dict.fromkeys(record.tracker for record in records):
        own = [record for record in records if record.tracker == tracker]
        rates = sorted(round(record.rate_hz) for record in own if record.rate_hz)
        span = " to ".join(map(str, dict.fromkeys(rates[:1] + rates[-1:])))
        sentences.append(
            f"{counted(len({record.recording for record in own}), 'recording')}: {tracker or 'tracker not recorded'}"
            + (f", at a measured rate of {span} Hz." if rates else ".")
        )
    unknown = "This is the files' format; the study does not record the device's model or serial number."
    return joined(*sentences, unknown, _mean("Data loss", [r.data_loss for r in records], "{:.1%}"), by=" ")


def _calibration(study: Study, records: Sequence[TrialRecord]) -> str:
    kinds = _by_trials(records, lambda record: record.calibration)
    accuracy = _mean("Accuracy", [record.accuracy_deg for record in records], "{:.2f}°")
    return joined(
        f"Gaze came from {kinds}." if kinds else _from_older_import("the kind of calibration"),
        accuracy or "Accuracy was not measured, since the recordings have no validation.",
        f"The study's limit is {tracking_settings(study).limit_deg:g}°." if accuracy else "",
        _mean("Precision", [record.precision_deg for record in records], "{:.2f}°"),
        by=" ",
    )


def _pose(records: Sequence[TrialRecord]) -> str:
    sources = _by_trials(records, lambda record: record.pose_source)
    return joined(
        f"The head's pose came from {sources}."
        if sources
        else _from_older_import("the source of the head's pose"),
        _mean("The share of samples without a pose", [record.pose_loss for record in records], "{:.1%}"),
        _mean("The pose's estimated error", [record.pose_error_deg for record in records], "{:.2f}°"),
        by=" ",
    )


def _detection(study: Study) -> str:
    used = read_log(study).detection
    radius = ["radius_deg"] if used.detector == "paper" else []
    settings = used.describe("detector", *radius, "min_duration_s", "max_gap_s")
    return f"Fixations were detected in the recordings ({settings})."


def _exclusions(study: Study, records: Sequence[TrialRecord]) -> str:
    fixations, sentences = study.fixations, []
    if len(fixations) == 0:
        return "The study does not record any."
    if failed := sum(1 for record in records if record.problem):
        sentences.append(
            f"The import left out {failed:,} of {counted(len(records), 'trial')}; Data quality says why."
        )
    by_reason: dict[str, list[Ints]] = {}
    for rule in study.settings.exclusions:
        by_reason.setdefault(rule.reason, []).append(study.rows_excluded_by(rule))
    for reason, rows in by_reason.items():
        own = fixations[np.unique(np.concatenate(rows))]
        sentences.append(
            f"Excluded ({reason or 'no reason recorded'}): {counted(len(own.trials()), 'trial')} "
            f"of {counted(len(distinct(own.observer)), 'observer')}."
        )
    if unposed := int((~study.posed).sum()):
        sentences.append(f"An object's pose was unknown during {counted(unposed, 'fixation')}.")
    if left_out := int((~study.included).sum()):
        everyone = len(distinct(fixations.observer))
        gone = everyone - len(distinct(fixations.observer[study.included]))
        wholly = f", and {gone} of {counted(everyone, 'observer')} wholly" if gone else ""
        sentences.append(f"Exclusions left out {left_out:,} of {len(fixations):,} fixations{wholly}.")
    return " ".join(sentences) or "The study excludes no observer, trial or fixation."


def _from_older_import(what: str) -> str:
    return f"import.json does not record {what}; import the recordings again to have that stated here."


def _by_trials(records: Sequence[TrialRecord], kind_of: Callable[[TrialRecord], str]) -> str:
    """Each kind with its number of trials, or nothing if no trial has one."""
    counts = Counter(map(kind_of, records))
    kinds = (f"{kind or 'a source not recorded'} ({counted(n, 'trial')})" for kind, n in counts.most_common())
    return "; and from ".join(kinds) if any(counts) else ""


def _mean(name: str, values: Sequence[float | None], form: str) -> str:
    known = [value for value in values if value is not None and np.isfinite(value)]
    if not known:
        return ""
    mean, low, high = (form.format(value) for value in (np.mean(known), min(known), max(known)))
    return f"{name} was {mean} on average" + (
        "." if low == high else f" ({low} to {high} over all imported trials)."
    )
