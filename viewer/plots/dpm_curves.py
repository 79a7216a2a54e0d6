"""The objective during training, and precision against recall."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gazecast.analysis.core.arrays import Floats
from gazecast.analysis.dpm.evaluation import Evaluation
from gazecast.analysis.dpm.model import STAGES
from gazecast.viewer.state.colours import BLUE, GREY, VERMILION

_COLOURS = {"DPM": BLUE, "GazeDPM": VERMILION}


def draw_objective(figure: Figure, histories: Mapping[str, Floats]) -> None:
    """A line per kind of model, over bands that name the stages."""
    axes = figure.subplots()
    for kind, history in histories.items():
        rounds = np.arange(1, len(history) + 1)
        # The first round has half the positives, so its objective is not comparable with the next.
        axes.plot(
            rounds[1:], history[1:, 1:].sum(axis=1), "o-", markersize=3, color=_COLOURS[kind], label=kind
        )
    stages = max(histories.values(), key=len)[1:, 0]
    for stage in np.unique(stages):
        first, last = np.flatnonzero(stages == stage)[[0, -1]] + 2
        axes.axvspan(first - 0.5, last + 0.5, color=GREY, alpha=0.14 * (stage % 2), linewidth=0)
        name = STAGES[int(stage)].replace(" ", "\n", 1)
        axes.text(
            (first + last) / 2, 1.01, name, transform=axes.get_xaxis_transform(), ha="center", size="small"
        )
    axes.set(xlabel="Round", ylabel="Objective so far", xlim=(1.5, max(len(stages), 4) + 1.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower left")


def draw_precision_recall(figure: Figure, evaluation: Evaluation) -> None:
    axes = figure.subplots()
    for number, (kind, curve) in enumerate(zip(evaluation.kinds, evaluation.curves, strict=True)):
        colour = _COLOURS.get(kind, VERMILION if number else BLUE)
        low, high = curve.interval
        title = f"{kind}\nAP {100 * curve.ap:.1f} ({100 * low:.1f} to {100 * high:.1f})"
        recall, precision = np.append(0, curve.recall), np.append(curve.precision[:1].sum(), curve.precision)
        axes.plot(recall, precision, color=colour, label=title, clip_on=False)
    title = evaluation.label + (" (simulated data)" if evaluation.simulated else "")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1), title=title)
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1), labelspacing=1)
