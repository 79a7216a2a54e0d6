"""The public names of the analyses."""

from gazecast.analysis.core.errors import Cancelled, FileError, GazecastError, NotComputable
from gazecast.analysis.evaluation.fitting import FitParameters, fit_model
from gazecast.analysis.evaluation.leaderboard import LeaderboardParameters, leaderboard
from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map
from gazecast.analysis.gaze.mapping import MappingParameters, map_fixations
from gazecast.analysis.gaze.regions import measure_regions
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.saliency.lee import lee_saliency
from gazecast.analysis.saliency.models import saliency_map
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.stats.comparison import ComparisonParameters, compare
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.stats.permutation import PermutationParameters, permutation_test
from gazecast.analysis.stats.scores import ScoreParameters, score_model
from gazecast.analysis.stats.sweep import SweepParameters, sweep
from gazecast.analysis.study.study import Study, open_study

__all__ = [
    "Cancelled",
    "ComparisonParameters",
    "ConsistencyParameters",
    "FileError",
    "FitParameters",
    "GazecastError",
    "HeatMapParameters",
    "LeaderboardParameters",
    "MappingParameters",
    "NotComputable",
    "PermutationParameters",
    "ScoreParameters",
    "Selection",
    "Study",
    "SweepParameters",
    "compare",
    "consistency_test",
    "fit_model",
    "heat_map",
    "leaderboard",
    "lee_saliency",
    "load_mesh",
    "map_fixations",
    "measure_regions",
    "open_study",
    "permutation_test",
    "saliency_map",
    "score_model",
    "sweep",
    "write_demo",
]
