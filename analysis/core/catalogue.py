"""The list of analyses, from which the menu, the commands, `study.toml` and the report are made.

It holds only words, so that the window and `--help` can list every analysis without loading one.
"""

from typing import Literal, NamedTuple


class Entry(NamedTuple):
    name: str
    """Of its command."""
    module: str
    """Below `gazecast.analysis`. It defines `ANALYSIS`."""
    title: str
    summary: str
    needs: Literal["gaze", "fixations", "scenes"] = "gaze"
    """What a study must have. Gaze may be pooled."""
    shortcut: str = ""
    icon: str = ""
    """A Material Design icon's name."""
    saved_as: str = ""

    @property
    def section(self) -> str:
        """Its table under `[parameters]` in `study.toml`."""
        return self.saved_as or self.name


CATALOGUE = (
    Entry("consistency", "stats.consistency", "Consistency test", "Test whether observers look at the same places.",
          shortcut="Ctrl+1", icon="account-multiple-check-outline"),
    Entry("permutation", "stats.permutation", "Permutation test", "Test whether a map is higher where people look.",
          shortcut="Ctrl+2", icon="shuffle-variant"),
    Entry("score", "stats.scores", "Scores", "Score a model against gaze, beside a baseline and the human ceiling.",
          shortcut="Ctrl+3", icon="chart-bar", saved_as="scores"),
    Entry("compare", "stats.comparison", "Compare groups", "Find where two groups or conditions look differently.",
          "fixations", "Ctrl+4", "compare-horizontal"),
    Entry("sweep", "stats.sweep", "Sweep", "Show how stable a test's verdict is.", "fixations", "Ctrl+5", "tune"),
    Entry("regions", "stats.regions", "Dwell in regions", "Measure gaze in the painted regions.", "fixations"),
    Entry("dwell", "stats.dwell", "Dwell on objects", "Measure gaze on and between a scene's objects.", "scenes"),
    Entry("leaderboard", "evaluation.leaderboard", "Leaderboard", "Rank every model on a study.",
          shortcut="Ctrl+6", icon="podium"),
    Entry("fit", "evaluation.fitting", "Fit a model", "Fit the learned model to a study.", icon="school-outline"),
)  # fmt: skip
