"""A report's methods, written from the parameters that were really used."""

from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.preference import ONE_SIDE_DEG
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.import_log import read_log

REFERENCES = (
    "Wang, Lindlbauer, Lessig, Maertens and Alexa (2016). Measuring the visual saliency of 3D printed objects. "
    "IEEE Computer Graphics and Applications.",
    "Lee, Varshney and Jacobs (2005). Mesh saliency. ACM Transactions on Graphics 24(3).",
)


def maps_text(study: Study, heat: HeatMapParameters, model: str) -> str:
    sentences = ["The data are simulated."] if study.settings.simulated else []
    if len(study.fixations):
        if (log := read_log(study)).trials:
            sentences.append(f"Fixations were detected in the recordings ({_detection(log.detection)}).")
        equal = ", with every observer weighted equally" if heat.equal_observers else ""
        sentences += [
            f"Each fixation was placed {heat.methods}.",
            f"Heat maps spread each fixation over the surface visible from its eye by a Gaussian in visual angle "
            f"(σ = {heat.sigma_deg:g}°) times the solid angle, weighted by {heat.weight}{equal}, over whole trials.",
            f"Where the eyes' directions spread by more than {ONE_SIDE_DEG:g}°, the map shown is preference: the heat "
            "map divided by the one that gaze uniform over the object's picture would give from the same viewpoints, "
            "with the density of one fixation added to both.",
        ]
    if study.motion.tracks:
        sentences.append(
            "Rays were carried into a moving object's frame by its pose in the middle of each fixation."
        )
    if excluded := int((~study.included).sum()):
        sentences.append(f"Exclusions left out {excluded:,} of {len(study.fixations):,} fixations.")
    if study.files.gaze_maps:
        sentences.append(
            f"Pooled dwell was smoothed along the surface (σ = {heat.pooled_sigma_percent:g}% of the diagonal), "
            "and pooled densities were taken as they are."
        )
    if model == "lee":
        sentences.append("Mesh saliency follows Lee et al. (2005), with vertices weighted by area.")
    return " ".join(sentences)


def _detection(used: FixationParameters) -> str:
    radius = ["radius_deg"] if used.detector == "paper" else []
    return used.describe("detector", *radius, "min_duration_s", "max_gap_s")
