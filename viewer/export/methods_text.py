"""A report's methods, written from the parameters that were really used."""

from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.gaze.mapping import MappingParameters
from gazecast.analysis.stats.consistency import ConsistencyResult
from gazecast.analysis.stats.permutation import PermutationResult
from gazecast.analysis.stats.scores import ScoreResult
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.import_log import read_log

REFERENCES = (
    "Wang, Lindlbauer, Lessig, Maertens and Alexa (2016). Measuring the visual saliency of 3D printed objects. "
    "IEEE Computer Graphics and Applications.",
    "Lee, Varshney and Jacobs (2005). Mesh saliency. ACM Transactions on Graphics 24(3).",
)


def maps_text(study: Study, heat: HeatMapParameters, model: str) -> str:
    sentences = ["The data are simulated."] * study.settings.simulated
    if len(study.fixations):
        if (log := read_log(study)).trials:
            sentences.append(f"Fixations were detected in the recordings ({_detection(log.detection)}).")
        equal = ", with every observer weighted equally" * heat.equal_observers
        sentences += [
            f"Each fixation was placed {_placed(heat)}.",
            f"Heat maps spread each fixation over the surface visible from its eye by a Gaussian in visual angle "
            f"(σ = {heat.sigma_deg:g}°), weighted by {heat.weight}{equal}, over whole trials.",
        ]
    if excluded := int((~study.included).sum()):
        sentences.append(f"Exclusions left out {excluded:,} of {len(study.fixations):,} fixations.")
    if study.gaze_map_paths:
        sentences.append(
            f"Pooled gaze was smoothed along the surface (σ = {heat.pooled_sigma_percent:g}% of the diagonal)."
        )
    lee = ["Mesh saliency follows Lee et al. (2005), with vertices weighted by area."] * (model == "lee")
    return " ".join([*sentences, *lee])


def consistency_text(result: ConsistencyResult) -> str:
    used = result.parameters
    return (
        f"Agreement between observers was tested per object and view on the fixations that began in the first "
        f"{used.window_s:g} s, placed {_placed(used)}. "
        f"Two fixations matched within {used.delta_deg:g}° (Wang et al. 2016). "
        f"The share of matching pairs was compared with {used.relabellings:,} relabellings of the objects within each "
        f"observer (seed {used.seed}), taking the largest p over the ways of carrying gaze between objects, with "
        "Holm's adjustment over the rows. p_paper is the binomial p of Wang et al."
    )


def permutation_text(result: PermutationResult) -> str:
    used, has_rays = result.parameters, result.table["fixations"].is_not_null().any()
    gaze = (
        f"the fixations of the first {used.window_s:g} s, placed {_placed(used)}"
        if has_rays
        else "the pooled dwell"
    )
    part = "visible surface" if has_rays and used.over == "visible" else "whole surface"
    return (
        f"{result.model_title} was tested against {gaze}, over the {part} and adjusted for "
        f"{'projected' if used.adjust == 'projected' else 'surface'} area. "
        f"p comes from {used.surrogates:,} surrogate maps "
        f"with the same spatial spectrum, with Holm's adjustment, and p_paper from {used.permutations:,} permutations "
        f"over the vertices (seed {used.seed})."
    )


def scores_text(result: ScoreResult) -> str:
    return f"Scores were weighted by area and limited to the visible surface where views are known ({result.caption})."


def _detection(used: FixationParameters) -> str:
    return used.describe(
        "detector", *["radius_deg"] * (used.detector == "paper"), "min_duration_s", "max_gap_s"
    )


def _placed(mapping: MappingParameters) -> str:
    if mapping.rule == "paper":
        return f"at the vertex nearest to the eye within a cone of {mapping.cone_deg:g}° half angle"
    return (
        f"at the ray's first hit or, failing that, at the point nearest in angle within {mapping.cone_deg:g}°"
    )
