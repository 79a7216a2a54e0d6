"""The words for the columns of tables. Files and Python keep the columns' own names.

`{a}` and `{b}` stand for the two sides or models that a result compares, and `{area}` for the unit of area.
"""

from collections.abc import Mapping
from typing import NamedTuple

from gazecast.analysis.saliency.models import BUILT_IN, OTHER_OBSERVERS


class Term(NamedTuple):
    title: str
    meaning: str = ""
    form: str = ""
    """The format of its numbers."""
    words: Mapping[str, str] = {}
    """For a column of codes: each one in words."""


Terms = dict[str, Term]
_SHARE, _FINE, _PLAIN = "z.1%", "z.3f", "z.2f"


def _interval(prefix: str = "", form: str = _FINE, of: str = "the value before it") -> Terms:
    return {
        f"{prefix}low": Term("95% from", f"The lower end of the 95% interval of {of}.", form),
        f"{prefix}high": Term("95% to", f"The upper end of the 95% interval of {of}.", form),
    }


SCORES = {
    "cc": Term("Correlation (CC)", "Of the map with the heat map, from −1 to 1.", _FINE),
    "sim": Term("Similarity (SIM)", "The mass that the map shares with the heat map, from 0 to 1.", _FINE),
    "kl": Term("Divergence (KL, nats)", "How far the map is from the heat map. Lower is better.", _FINE),
    "nss": Term("Scanpath saliency (NSS)", "The map at the fixations, in standard deviations above its mean.", _FINE),
    "auc": Term("ROC area (AUC)", "The chance that a fixated place is rated above another; 0.5 is chance.", _FINE),
    "sauc": Term("Shuffled AUC", "The same against the observers' gaze on other objects.", _FINE),
    "ig": Term("Information gain (bits)", "What the map knows about each fixation beyond the baseline.", _FINE),
    "cc_reference": Term("Reference CC", "The correlation with pooled gaze under a fixed smoothing.", _FINE),
}  # fmt: skip
SCORE_WORDS = {name: term.title for name, term in SCORES.items()} | {"normal": "Normal score"}
TEST_WORDS = {
    "consistency": "Consistency test", "permutation": "Permutation test", "score": "Scores",
    "compare": "Compare groups",
}  # fmt: skip
SWEPT = {
    "delta_deg": "Match within (°)", "window_s": "Time tested (s)", "radius_deg": "Fixation radius (°)",
    "min_duration_s": "Shortest fixation (s)",
}  # fmt: skip
_MODELS = {name: model.title for name, model in BUILT_IN.items()} | {OTHER_OBSERVERS: "Human ceiling"}
_CHANGE = Term("Difference", "{a} minus {b}.", "+z.3f")
_VISITS = {
    "count": Term("Fixations", "How many lay in it during a trial.", _PLAIN),
    "dwell_s": Term("Dwell (s)", "The fixations' time in it during a trial, within the time window.", _PLAIN),
    "first_fixation_s": Term("First look (s)", "When the first fixation in it began. Blank if none did.", _PLAIN),
    "revisits": Term("Revisits", "How often gaze came back after leaving.", _PLAIN),
    "looked": Term("Trials with a look", "The share of the trials in which it was fixated.", _SHARE),
    "visible_area_share": Term("Share of visible area", "Of the surface that this observer could see.", _SHARE),
    "dwell_share": Term("Share of dwell", "Of the pooled dwell on the object.", _SHARE),
    "density_ratio": Term("Gaze per area (× mean)", "Its share of dwell over its share of area.", _PLAIN),
    "area_share": Term("Share of area", "Of the surface on which gaze is known.", _SHARE),
}  # fmt: skip
_DETECTION = {
    "ap": Term("Average precision", "The area under the curve of precision and recall (AP).", _SHARE),
    "gain": Term("Gain", "In average precision, over the reference.", "+z.1%"),
    "paper_ap": Term("In the paper", "The mean average precision that the paper reports.", _SHARE),
    **_interval("ap_", _SHARE),
    **_interval("gain_", "+z.1%"),
}

COMMON: Terms = {
    "object": Term("Object", "The object or scene, named as its file is."),
    "view": Term("View", "The way in which the object was turned to the observer."),
    "trial": Term("Trial", "Tells repeated showings apart."),
    "p": Term("p", "The chance of an effect this large if there is none."),
    "p_adjusted": Term("Adjusted p", "p after Holm's adjustment over the rows. The verdict uses it."),
    "p_paper": Term("p as in the paper", "As Wang et al. (2016) compute it. It finds too much: do not rely on it."),
    **_interval(),
    "note": Term("Note", "Why the row lacks a number, or what to know about it."),
    "observers": Term("Observers", "How many the row rests on."),
    "objects": Term("Objects", "How many the row rests on."),
    "observers_a": Term("Observers: {a}"),
    "observers_b": Term("Observers: {b}"),
    "sampled": Term("Holds for other", "What the interval treats as a sample, and so generalises over."),
    "onset_s": Term("Onset (s)", "Since the object appeared.", _FINE),
    "duration_s": Term("Duration (s)", "", _FINE),
    "hit": Term("Hit", "A direct hit lies on the object. A cone hit passed just beside it."),
    "offset_deg": Term("Beside the ray (°)", "The angle between the ray and the point that it was given.", _PLAIN),
    "on_object": Term("On the object", "The fixations that land on the object."),
    "accuracy_deg": Term("Accuracy (°)", "The median error in the last validation.", _PLAIN),
    "precision_deg": Term("Precision (°)", "The scatter of the samples within fixations.", _PLAIN),
    "data_loss": Term("Data lost", "The share of the trial without gaze.", _SHARE),
    "pose_loss": Term("Pose lost", "The share of the trial in which the object's place is unknown.", _SHARE),
    "pose_error_deg": Term("Pose error (°)", "How uncertain the object's place is, seen from the eye.", _PLAIN),
    "turn_unknown": Term("Turn unknown", "The share of the trial in which several poses look alike.", _SHARE),
    "problem": Term("Problem", "What went wrong."),
}  # fmt: skip

BY_SUBJECT: dict[str, Terms] = {
    "consistency": {
        "wins": Term("Real wins", "Ordered pairs of observers who are more like each other than like a mock."),
        "losses": Term("Mock wins", "Ordered pairs in which the mock, gaze from another object, matches better."),
        "ties": Term("Ties", "Ordered pairs in which both match equally."),
        "agreement": Term("Matching pairs", "Among all pairs of two observers' fixations.", _SHARE),
        "chance": Term("By chance", "The matching pairs among gaze from other objects.", _SHARE),
        "effect": Term("Above chance", "Matching pairs minus chance, in percentage points.", "+z.1%"),
        **_interval("effect_", "+z.1%"),
        "unmatched": Term("Pairs without a mock", "No mock has as many fixations, so the paper's p lacks them."),
    },
    "permutation": {
        "score": Term("Normal score", "The map's rank at the gaze among what was in view. 0 is chance.", "+z.2f"),
        **_interval("score_", "+z.2f"),
        "fixated_mean": Term("Map at the gaze", "The map's mean value at the fixations."),
        "surface_mean": Term("Map on the surface", "The map's mean value over the surface that was tested."),
    },
    "score": {
        **SCORES,
        **{
            f"{kind}_{name}": Term(f"{kind.capitalize()}: {term.title}", f"{meaning} {term.meaning}", _FINE)
            for kind, meaning in (
                ("baseline", "For the better of visibility alone and a bias to the centre."),
                ("ceiling", "For the true map of such observers, as far as it can be estimated."),
            )
            for name, term in SCORES.items()
        },
    },
    "compare": {
        "p": Term("p", "Of this cluster. It holds over the whole surface that both sides saw."),
        "more_in": Term("More gaze in", "The side that looks more at this cluster.", words={"A": "{a}", "B": "{b}"}),
        "area": Term("Cluster's area ({area})", "On the object at the size at which it was shown."),
        **{axis: Term(f"Peak {axis}", "Where the cluster is strongest, in the mesh file's units.") for axis in "xyz"},
        "only_a": Term("Observers: only {a}"),
        "only_b": Term("Observers: only {b}"),
        "paired": Term("Observers: both", "Those who are on both sides. They are compared with themselves."),
        "effect": Term("Dissimilarity", "0 if the sides look alike, and 1 if they share no place.", _PLAIN),
        **_interval("effect_", _PLAIN),
        "blur_deg": Term("Blur added (°)", "To even out the trackers: to {a}, or below zero to {b}.", "+z.2f"),
        "fixations": Term("Fixations used", "Those left after the sides were made alike in number and in view."),
    },
    "sweep": {
        "parameter": Term("Setting", "The one that was changed.", words=SWEPT),
        "significant": Term("Significant", "Whether, or in how many rows, the adjusted p is below 0.05."),
    },
    "overall": {
        "test": Term("Test", words=TEST_WORDS),
        "measure": Term(
            "Measure",
            words=SCORE_WORDS
            | {f"lead in {name}": f"Lead over the baseline in {name.upper()}" for name in SCORES}
            | {"agreement": "Matching pairs above chance", "normal score": "Normal score at the gaze"}
            | {"dissimilarity": "Dissimilarity of the sides"},
        ),
        "effect": Term("Effect", "The measure's mean over objects and observers.", _FINE),
    },
    "reliability": {
        "split_half": Term("Split-half", "The correlation of two random halves' maps, corrected to all.", _FINE),
        "reliability": Term("Reliability", "The expected correlation with the map of as many new observers.", _FINE),
        "needed": Term("Observers needed", "To reach the target. Blank if no number would."),
        **_interval("needed_", ""),
    },
    "time-course": {
        "measure": Term(
            "Measure", words={"agreement": "Agreement", "auc": "Model's AUC", "share": "Share of dwell"}
        ),
        "time_s": Term("Time (s)", "The middle of the step.", _PLAIN),
        "value": Term("Value", "Of the measure during this step.", _FINE),
        "chance": Term("By chance", "For gaze that is spread evenly over the picture.", _FINE),
        "early": Term("First half", "The measure beyond chance in the first half of the trial.", _FINE),
        "late": Term("Second half", "The same in the second half.", _FINE),
        "difference": Term("Change", "The second half minus the first.", "+z.3f"),
    },
    "regions": _VISITS,
    "dwell": _VISITS,
    "transitions": {"count": Term("Moves", "Steps from a fixation in the one place to the next in the other.")},
    "region-preference": {
        "share": Term("Share of dwell", "The mean observer's, of the dwell on the object or scene.", _SHARE),
        **_interval("", _SHARE),
        "exposure": Term("Share of the picture", "Its exposure: the share of dwell that chance would give.", _SHARE),
        "preference": Term("Preference (× chance)", "The share of dwell over the share of the picture.", _PLAIN),
    },
    "compare-regions": {
        "a": Term("Mean: {a}", "The mean observer's {measure}.", _FINE),
        "b": Term("Mean: {b}", "The mean observer's {measure}.", _FINE),
        "difference": _CHANGE._replace(meaning="{a} minus {b}, after evening out what they saw."),
        "exposure_a": Term("Share of the picture: {a}", "Its exposure, from the eyes of this side.", _SHARE),
        "exposure_b": Term("Share of the picture: {b}", "Its exposure, from the eyes of this side.", _SHARE),
        "value": Term("Observer's {measure}", "", _FINE),
    },
    "first-look": {
        "median_s": Term("Median time (s)", "Until the first look. Blank if it lies beyond the trials' end.", _FINE),
        "looked": _VISITS["looked"]._replace(form=_FINE),
        "difference": _CHANGE._replace(meaning="In the chance that the next fixation finds it: {a} minus {b}."),
    },
    "leaderboard": {
        **SCORES,
        "model": Term("Model", words=_MODELS),
        "title": Term("Model"),
        "rank": Term("Rank", "Only a model with a score on every object has one."),
        "lead": Term("Lead over the baseline", "In the ranking's score, against the best baseline.", "+z.3f"),
        **_interval("lead_", "+z.3f"),
    },
    "compare-models": {
        "a": Term("{a}", "Its score.", _FINE),
        "b": Term("{b}", "Its score.", _FINE),
        "difference": _CHANGE,
        "score": Term("Score", words=SCORE_WORDS),
        "wins": Term("Objects won by {a}"),
    },
    "fit": {
        "cc": Term("Correlation: new model", "With gaze, from a fit that left this object out.", _FINE),
        "shipped_cc": Term("Correlation: shipped model", "With the same gaze.", _FINE),
    },
    "study": {"on_object": COMMON["on_object"]._replace(form=_SHARE), "up": Term("Up axis")},
    "calibration": {
        "looks": Term("Looks at targets"),
        "median_deg": Term("Median error (°)", "", _PLAIN),
        "mean_deg": Term("Mean error (°)", "", _PLAIN),
        "worst_deg": Term("Worst error (°)", "", _PLAIN),
        **{f"eye_{axis}": Term(f"Eye {axis} (mm)", "Where the fit puts the eye.") for axis in "xyz"},
    },
    "gazedpm": _DETECTION,
    "experiment": _DETECTION,
}  # fmt: skip
"""By the name of an analysis or a dock."""

DETAILS = {
    "consistency": ("p_paper", "wins", "losses", "ties", "unmatched"),
    "permutation": ("p_paper",),
    "compare": ("x", "y", "z", "only_a", "only_b", "paired"),
}
"""Columns that few people need. They are shown last."""

WHEN_EMPTY = {
    "over_objects": "No region has the same name on two objects. Give regions one name to pool them.",
    "tests": "There are no sides to test. Press Settings… and choose a column to compare by.",
    "transitions": "No gaze moved from one place to another in these trials. Pooled gaze has no moves.",
    "changes": "No change could be tested. Press Settings… and choose more trials or shorter steps.",
}
"""By a result's name for the table: why it may have no rows, and what to do."""
