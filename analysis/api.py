"""The public names of the analyses. Each function checks its arguments, and raises `GazecastError` for a bad one."""

from gazecast.analysis.core.checking import checked
from gazecast.analysis.core.errors import Cancelled, FileError, GazecastError, NotComputable
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.evaluation import fitting
from gazecast.analysis.evaluation import leaderboard as ranking
from gazecast.analysis.evaluation.fitting import FitParameters, FitResult
from gazecast.analysis.evaluation.leaderboard import Leaderboard, LeaderboardParameters
from gazecast.analysis.gaze import heatmap, preference
from gazecast.analysis.gaze.heatmap import HeatMap, HeatMapParameters
from gazecast.analysis.geometry import mesh_file
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.mesh_file import MeshFile
from gazecast.analysis.geometry.surface import Field, Surface
from gazecast.analysis.saliency import lee, models
from gazecast.analysis.saliency.lee import LeeSaliency
from gazecast.analysis.simulator import demo
from gazecast.analysis.stats import (
    analysis,
    comparison,
    consistency,
    dwell,
    model_comparison,
    overall,
    permutation,
    region_comparison,
    regions,
    scores,
)
from gazecast.analysis.stats import first_look as first_looks
from gazecast.analysis.stats import region_preference as preferences
from gazecast.analysis.stats import reliability as split_half
from gazecast.analysis.stats import sweep as sweeping
from gazecast.analysis.stats import time_course as courses
from gazecast.analysis.stats.analysis import Result
from gazecast.analysis.stats.comparison import ComparisonParameters, ComparisonResult
from gazecast.analysis.stats.consistency import ConsistencyParameters, ConsistencyResult
from gazecast.analysis.stats.dwell import DwellParameters
from gazecast.analysis.stats.first_look import FirstLook, FirstLookParameters
from gazecast.analysis.stats.model_comparison import ModelComparison, ModelComparisonParameters
from gazecast.analysis.stats.overall import OverallParameters, WholeStudy
from gazecast.analysis.stats.permutation import PermutationParameters, PermutationResult
from gazecast.analysis.stats.region_comparison import RegionComparison, RegionComparisonParameters
from gazecast.analysis.stats.region_preference import RegionPreferenceParameters
from gazecast.analysis.stats.reliability import Reliability, ReliabilityParameters
from gazecast.analysis.stats.scores import ScoreParameters, ScoreResult
from gazecast.analysis.stats.sweep import SweepParameters
from gazecast.analysis.stats.time_course import TimeCourse, TimeCourseParameters
from gazecast.analysis.stats.visit_results import VisitResult
from gazecast.analysis.study import hit_table, region_exchange, study
from gazecast.analysis.study import regions as region_files
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.regions import Regions
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

open_study = checked(study.open_study)
write_demo = checked(demo.write_demo)
load_mesh = checked(mesh_file.load_mesh)
load_regions = checked(region_files.load_regions)
save_regions = checked(region_files.save_regions)
import_regions = checked(region_exchange.import_regions)
export_regions = checked(region_exchange.export_regions)

map_fixations = checked(hit_table.map_fixations)
heat_map = checked(heatmap.heat_map)
preference_map = checked(preference.preference_map)
saliency_map = checked(models.saliency_map)
saliency_field = checked(models.saliency_field)
lee_saliency = checked(lee.lee_saliency)

analyse = checked(analysis.analyse)
consistency_test = checked(consistency.consistency_test)
permutation_test = checked(permutation.permutation_test)
score_model = checked(scores.score_model)
compare = checked(comparison.compare)
sweep = checked(sweeping.sweep)
measure_regions = checked(regions.measure_regions)
object_dwell = checked(dwell.object_dwell)
leaderboard = checked(ranking.leaderboard)
fit_model = checked(fitting.fit_model)

whole_study = checked(overall.whole_study)
reliability = checked(split_half.reliability)
time_course = checked(courses.time_course)
region_preference = checked(preferences.region_preference)
compare_regions = checked(region_comparison.compare_regions)
first_look = checked(first_looks.first_look)
compare_models = checked(model_comparison.compare_models)

__all__ = [
    "Cancelled",
    "ComparisonParameters",
    "ComparisonResult",
    "ConsistencyParameters",
    "ConsistencyResult",
    "DwellParameters",
    "Field",
    "FileError",
    "FirstLook",
    "FirstLookParameters",
    "FitParameters",
    "FitResult",
    "Fixations",
    "GazecastError",
    "HeatMap",
    "HeatMapParameters",
    "Leaderboard",
    "LeaderboardParameters",
    "LeeSaliency",
    "MappingParameters",
    "Mesh",
    "MeshFile",
    "ModelComparison",
    "ModelComparisonParameters",
    "NotComputable",
    "OverallParameters",
    "PermutationParameters",
    "PermutationResult",
    "Progress",
    "RegionComparison",
    "RegionComparisonParameters",
    "RegionPreferenceParameters",
    "Regions",
    "Reliability",
    "ReliabilityParameters",
    "Result",
    "ScoreParameters",
    "ScoreResult",
    "Selection",
    "Study",
    "Surface",
    "SweepParameters",
    "TimeCourse",
    "TimeCourseParameters",
    "VisitResult",
    "WholeStudy",
    "analyse",
    "compare",
    "compare_models",
    "compare_regions",
    "consistency_test",
    "export_regions",
    "first_look",
    "fit_model",
    "heat_map",
    "import_regions",
    "leaderboard",
    "lee_saliency",
    "load_mesh",
    "load_regions",
    "map_fixations",
    "measure_regions",
    "object_dwell",
    "open_study",
    "permutation_test",
    "preference_map",
    "region_preference",
    "reliability",
    "saliency_field",
    "saliency_map",
    "save_regions",
    "score_model",
    "sweep",
    "time_course",
    "whole_study",
    "write_demo",
]
