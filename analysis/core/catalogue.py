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
    starts_group: bool = False
    """Whether a line parts it from the entry above, in the menu."""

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
    Entry("overall", "stats.overall", "Whole study", "Give each test's effect over all observers and objects.",
          icon="sigma", starts_group=True),
    Entry("reliability", "stats.reliability", "Reliability", "Estimate how many observers a heat map needs.",
          "fixations"),
    Entry("time-course", "stats.time_course", "Time course", "Follow agreement, a score and regions through the trial.",
          "fixations"),
    Entry("regions", "stats.regions", "Dwell in regions", "Measure gaze in the painted regions.", starts_group=True),
    Entry("dwell", "stats.dwell", "Dwell on objects", "Measure gaze on and between a scene's objects.", "scenes"),
    Entry("region-preference", "stats.region_preference", "Regions against chance",
          "Test whether regions draw more gaze than their exposure.", "fixations"),
    Entry("compare-regions", "stats.region_comparison", "Compare regions",
          "Compare two groups' or conditions' gaze in each region.", "fixations"),
    Entry("first-look", "stats.first_look", "Time to first look", "Estimate how soon each region is first looked at.",
          "fixations"),
    Entry("leaderboard", "evaluation.leaderboard", "Leaderboard", "Rank every model on a study.",
          shortcut="Ctrl+6", icon="podium", starts_group=True),
    Entry("compare-models", "stats.model_comparison", "Compare models", "Test which of two models predicts better."),
    Entry("fit", "evaluation.fitting", "Fit a model", "Fit the learned model to a study.", icon="school-outline"),
)  # fmt: skip
