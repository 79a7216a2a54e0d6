"""GazeDPM's figures as files."""

from pathlib import Path

from matplotlib.figure import Figure

from gazecast.analysis.dpm.evaluation import Evaluation
from gazecast.analysis.dpm.experiments.experiment import ExperimentResult
from gazecast.analysis.dpm.inspection import Inspection
from gazecast.analysis.dpm.model import Model
from gazecast.viewer.plots.dpm_curves import draw_precision_recall
from gazecast.viewer.plots.dpm_detections import draw_detections
from gazecast.viewer.plots.dpm_experiment import draw_experiment, experiment_heights_mm
from gazecast.viewer.plots.dpm_filters import draw_filters, filters_aspect
from gazecast.viewer.plots.style import save_plot

_WIDTH_MM = 180


def save_filters(model: Model, path: Path, *, mirror_images: bool = False, member: int = 0) -> None:
    shown = model.members[member]

    def draw(figure: Figure) -> None:
        draw_filters(figure, shown, mirror_images=mirror_images)
        figure.suptitle(model.describe_member(member), size="medium")

    save_plot(draw, path, (_WIDTH_MM, 25 + (_WIDTH_MM - 18) * filters_aspect(shown) * (1 + mirror_images)))


def save_detections(inspection: Inspection, threshold: float, path: Path, *, parts: bool = True) -> None:
    height, width = inspection.image.shape[:2]
    panels = len(inspection.findings) + bool(inspection.fixations)
    size_mm = _WIDTH_MM, 16 + min(_WIDTH_MM * height / width / panels, 160)
    save_plot(lambda figure: draw_detections(figure, inspection, threshold, parts=parts), path, size_mm)


def save_experiment(result: ExperimentResult, path: Path) -> None:
    size_mm = _WIDTH_MM, 12 + sum(experiment_heights_mm(result).values())
    save_plot(lambda figure: draw_experiment(figure, result), path, size_mm, note=result.caption)


def save_precision_recall(evaluation: Evaluation, path: Path) -> None:
    save_plot(lambda figure: draw_precision_recall(figure, evaluation), path, (130, 80))
