"""The wizard's page that says where poses come from, and so which pages follow."""

import contextlib
from collections import Counter
from typing import Literal, TypeAlias

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QButtonGroup, QDoubleSpinBox, QFormLayout, QGridLayout, QRadioButton

from gazecast.analysis.core.errors import GazecastError, counted
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.filmed import shows_markers
from gazecast.analysis.tracking.importing.pose_sources import ChinRest, Video, head_source
from gazecast.analysis.tracking.importing.settings import tracking_settings
from gazecast.viewer.qt.tracking.page import WizardPage
from gazecast.viewer.qt.tracking.wizard_state import WizardState
from gazecast.viewer.qt.widgets import column, holding, label, row

_Way: TypeAlias = Literal["mesh", "markers", "table", "fixed", "none"]

_CHOICES = {
    "auto": (
        "Automatic",
        "A table of poses if there is one, else markers if they are in view, else the mesh.",
    ),
    "mesh": ("The object's own mesh", "For an object in the hand, or one that is walked round. No markers."),
    "markers": ("Markers", "The printed sheet stands behind or under the object."),
    "table": ("A table of poses", "From a headset's log, motion capture or Pupil's head-pose export."),
    "fixed": (
        "A chin rest",
        "The head and the object stay still. You give the distance; no video is needed.",
    ),
}
_FINDINGS: dict[_Way, str] = {
    "mesh": "The mesh is followed in the video of {}: no markers or placement are needed.",
    "markers": "Markers give the pose in {}.",
    "table": "A table gives the pose in {}.",
    "fixed": "The head is taken to be still in {}.",
    "none": "Nothing gives the pose in {}.",
}
_STAGES = {"upright": "upright, behind the object", "flat": "flat on the table"}


class PosePage(WizardPage):
    title = "Pose"
    advice = "To put gaze on an object, Gazecast must know where the object was, as seen from the head."

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self.choices, group, grid = dict[str, QRadioButton](), QButtonGroup(self), QGridLayout()
        grid.setSpacing(14)
        grid.setColumnStretch(1, 1)
        for line, (pose, (title, explanation)) in enumerate(_CHOICES.items()):
            choice = self.choices[pose] = QRadioButton(title)
            choice.clicked.connect(lambda *_, pose=pose: self.change(pose=None if pose == "auto" else pose))
            group.addButton(choice)
            grid.addWidget(choice, line, 0)
            grid.addWidget(label(explanation, "muted", wrap=True), line, 1)
        self.verdict = label(role="verdict", wrap=True)
        self.markers = self.settings_form(["family", "marker_mm", "stage", "refine"], {"stage": _STAGES})
        self.table_units = self.settings_form(["marker_mm", "pose_unit"])
        self.distance, self.eye_height = self._millimetres(2, 0), self._millimetres(1, -1e5)
        self.distance.setSpecialValueText("not given")
        rest = QFormLayout()
        rest.setContentsMargins(0, 0, 0, 0)
        for title, spin, meaning in (
            ("Distance", self.distance, "from the eyes to the mesh's origin"),
            ("Eye height", self.eye_height, "above that origin"),
        ):
            rest.addRow(title, row(spin, label(meaning, "muted"), None))
        self.chin_rest = holding(rest)
        layout = column(
            grid, self.verdict, row(self.markers, self.table_units, self.chin_rest, None), None, margin=6
        )
        layout.setSpacing(24)
        self.setLayout(layout)

    def _millimetres(self, axis: int, least: float) -> QDoubleSpinBox:
        def edited(value: float) -> None:
            head_mm = list(tracking_settings(self.draft).head_mm)
            head_mm[axis] = value
            self.change(head_mm=head_mm if head_mm[2] else None)

        spin = QDoubleSpinBox(decimals=0, minimum=least, maximum=1e5, suffix=" mm", singleStep=10)
        spin.setKeyboardTracking(False)
        spin.setFixedWidth(120)
        spin.valueChanged.connect(edited)
        return spin

    def refresh(self) -> None:
        settings = tracking_settings(self.draft)
        self.choices[settings.pose].setChecked(True)
        self.chin_rest.setVisible(settings.pose == "fixed")
        self.markers.setVisible(settings.pose == "markers")
        self.markers.show_only(
            ["family", "marker_mm", "refine", *(["stage"] if settings.stage in _STAGES else [])]
        )
        self.table_units.hide()
        self.eye_height.setEnabled(not settings.assumes_distance)
        distance_mm = 0.0 if settings.assumes_distance else settings.head_mm[2]
        for spin, value in ((self.distance, distance_mm), (self.eye_height, settings.head_mm[1])):
            with QSignalBlocker(spin):
                spin.setValue(value)
        self.state.banner.hide()
        self.verdict.setText("Looking through the recordings…")
        self.state.use_poses({"markers", "mesh"} if settings.pose == "auto" else {settings.pose})
        self.work("Looking for poses", _ways, self._show)

    def missing(self) -> str:
        if not tracking_settings(self.draft).assumes_distance:
            return ""
        self.distance.setFocus()
        self.distance.selectAll()
        return "Give the chin rest's “Distance”: it decides where on the object gaze lands."

    def _show(self, ways: Counter[_Way]) -> None:
        lines = [_FINDINGS[way].format(counted(count, "recording")) for way, count in ways.most_common()]
        if ways["none"]:
            lines.append("Without a scene video or a table of poses, choose “A chin rest”.")
        if tracking_settings(self.draft).assumes_distance:
            lines.append("Now give the distance.")
        self.verdict.setText(" ".join(lines))
        self.markers.setVisible(bool(ways["markers"]))
        self.table_units.setVisible(bool(ways["table"]))
        self.table_units.show_only(["pose_unit"] if ways["markers"] else ["marker_mm", "pose_unit"])
        self.state.use_poses(set(ways))


def _ways(draft: Study, progress: Progress) -> Counter[_Way]:
    """Earlier pages report the recordings that cannot be read."""
    ways = Counter[_Way]()
    for _, chain, _ in chains(draft, progress):
        if not isinstance(chain, str):
            ways.update(_ways_of(chain))
    return ways


def _ways_of(chain: Chain) -> set[_Way]:
    try:
        source = head_source(chain)
        if not isinstance(source, Video):
            return {"fixed" if isinstance(source, ChinRest) else "table"}
        return {"markers" if shows_markers(chain, span) else "mesh" for span in _spans(chain)}
    except GazecastError:
        return {"none"}


def _spans(chain: Chain) -> list[tuple[float, float]]:
    with contextlib.suppress(GazecastError):
        if chain.trials:
            return [(trial.start_s, trial.end_s) for trial in chain.trials]
    return [(0.0, chain.recording.duration_s)]
