"""The wizard's page on which each mesh is placed on the stage, and checked against the video."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QGridLayout, QSlider, QWidget

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.errors import GazecastError, joined
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Placement, Triple
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.chain import Chain, chains
from gazecast.analysis.tracking.importing.settings import tracking_settings
from gazecast.analysis.tracking.importing.sources import Source
from gazecast.analysis.tracking.importing.study_links import video_of
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.pose.overlay import TrialVideo, View, outline, outline_mesh, portrait
from gazecast.analysis.tracking.pose.placing import Match, fit_placement, is_placed, placed_rules, standing
from gazecast.viewer.qt.tracking.page import PlacingPage
from gazecast.viewer.qt.tracking.picture import PictureView
from gazecast.viewer.qt.tracking.wizard_state import WizardState
from gazecast.viewer.qt.tracking.wording import in_wizard_words
from gazecast.viewer.qt.widgets import Gate, button, column, holding, label, row

_OUTLINE, _MARKERS = "#00dcff", "#50dc64"
_AHEAD_MM = 100.0


class _Subject(NamedTuple):
    """What has a placement of its own."""

    object: str
    view: str
    scene: str


class _Showing(NamedTuple):
    source: Source
    trial: Trial


class _Drawn(NamedTuple):
    mesh: Mesh
    portrait: Array
    portrait_points: Floats
    frame: Array | None
    view: View | None
    curves: dict[str, list[Floats]]


class PlacementPage(PlacingPage):
    title = "Placement"
    advice = (
        "Put each mesh where its print stood, until the blue outline fits the video. Set its height first. Then type "
        "numbers, or click a point on the mesh and the same point in the video, twice or more. The wheel zooms, "
        "and Ctrl+Z takes a step back."
    )

    def __init__(self, state: WizardState) -> None:
        super().__init__(state)
        self._showings: dict[_Subject, list[_Showing]] = {}
        self._film: TrialVideo | None = None
        self._no_film = ""
        self.drawn: _Drawn | None = None
        self._matches: list[Match] = []
        self._picked: Floats | None = None
        self.observer = QComboBox()
        self.video, self.model = PictureView(), PictureView()
        self.time = QSlider(Qt.Orientation.Horizontal)
        self.time.setRange(0, 100)
        self.time.setValue(50)
        self.turn = [self._spin(-360, 360, 1, "°") for _ in "xyz"]
        self.shift = [self._spin(-1e6, 1e6, 1, "") for _ in "xyz"]
        self.scale, self.height_mm = self._spin(1e-6, 1e6, 4, ""), self._spin(0.01, 1e6, 1, " mm")
        self.scale.setSingleStep(0.01)
        self.on_table = QCheckBox("It stands on the table")
        self.on_table.setChecked(True)
        self.status = label(role="muted", wrap=True)
        self._lay_out()
        self.subject.currentIndexChanged.connect(self._choose_subject)
        self.observer.currentIndexChanged.connect(self._load_film)
        self.time.valueChanged.connect(lambda: self._draw())
        self.model.clicked.connect(self._pick_on_mesh)
        self.video.clicked.connect(self._pick_in_video)
        self.on_table.toggled.connect(self._fit)

    def _lay_out(self) -> None:
        grid = QGridLayout()
        grid.setSpacing(4)
        axes: list[QWidget] = [label(axis, "muted") for axis in ("", "x: right", "y: up", "z: nearer")]
        lines: list[list[QWidget]] = [axes, [label("Turn"), *self.turn], [label("Shift, mm"), *self.shift]]
        for line, widgets in enumerate(lines):
            for place, widget in enumerate(widgets):
                grid.addWidget(widget, line, place)
        for place, widget in enumerate((label("Height"), self.height_mm, label("or scale"), self.scale)):
            grid.addWidget(widget, 3, place)
        buttons = row(self.on_table, None, button("Forget points", self._forget_points))
        self._editing = holding(column(self.model, grid, buttons, grow=self.model))
        side = holding(column(self.subject, self._editing, grow=self._editing))
        side.setFixedWidth(350)
        scrub = row(label("Video of"), self.observer, self.time, grow=self.time)
        self._until_listed = Gate(self.subject, self.observer, self.time)
        self._until_drawn = Gate(self._editing, self.video)
        main = column(scrub, self.video, self.status, grow=self.video)
        self.setLayout(row(side, main, grow=main))

    def _spin(self, low: float, high: float, decimals: int, unit: str) -> QDoubleSpinBox:
        spin = QDoubleSpinBox(decimals=decimals, minimum=low, maximum=high, suffix=unit)
        spin.setKeyboardTracking(False)
        spin.setFixedWidth(88)
        spin.valueChanged.connect(lambda: self._typed(spin))
        return spin

    @property
    def is_needed(self) -> bool:
        return self.state.poses != {"mesh"}

    @property
    def _key(self) -> _Subject:
        return list(self._showings)[self.subject.currentIndex()]

    @property
    def placement(self) -> Placement:
        return self.draft.settings.placement(*self._key)

    def refresh(self) -> None:
        self._forget_picture()
        self._until_listed.close()
        self.work("Finding the trials", _showings, self._list)

    def _forget_picture(self) -> None:
        self.drawn = self._film = None
        self._until_drawn.close()
        self.state.services.jobs.cancel("wizard picture")

    def _list(self, showings: dict[_Subject, list[_Showing]]) -> None:
        current, self._showings = self.subject.currentIndex(), showings
        with QSignalBlocker(self.subject):
            self.subject.clear()
            self.subject.addItems([self._title(key) for key in showings])
            self.subject.setCurrentIndex(current if 0 <= current < len(showings) else 0)
        if showings:
            self._until_listed.open()
            self._choose_subject()
        else:
            with QSignalBlocker(self.observer):
                self.observer.clear()
            self.video.set_picture(None, "There are no trials yet, so there is nothing to place.")

    def _title(self, key: _Subject) -> str:
        title = joined(key.object, key.view, key.scene and f"in {key.scene}", by=", ")
        return title if is_placed(self.draft, *key) else f"{title} (not placed)"

    def _choose_subject(self) -> None:
        self._matches, self._picked = [], None
        with QSignalBlocker(self.observer):
            self.observer.clear()
            self.observer.addItems([showing.source.observer for showing in self._showings[self._key]])
        self._load_film()

    def _load_film(self) -> None:
        source, trial = self._showings[self._key][self.observer.currentIndex()]

        def loaded(film: TrialVideo | None, message: str = "") -> None:
            self._film, self._no_film = (
                film,
                f"No outline can be shown: {in_wizard_words(message)}. Placing by numbers still works.",
            )
            self._draw(zoom=True)

        self._forget_picture()
        self.video.set_picture(None, "Opening the video…")
        self.work(
            "Following the markers",
            lambda draft, progress: video_of(Chain(draft, source), trial, progress, with_gaze=False),
            loaded,
            lambda message: loaded(None, message),
        )

    def _draw(self, *, zoom: bool = False, status: str = "") -> None:
        film, name, placement, share = self._film, self._key.object, self.placement, self.time.value() / 100

        def draw(draft: Study, _: Progress) -> _Drawn:
            mesh, curves = draft.file_of(name).mesh, {}
            frame, view = film.frame(share * film.duration_s) if film else (None, None)
            if film and view:
                curves[_OUTLINE] = outline(view, outline_mesh(mesh), placement, film.video.size_px)
                if film.stage and tracking_settings(draft).pose != "fixed":
                    curves[_MARKERS] = list(view.pixels(film.stage.corners))
            camera = view.position if view else placement.to_world(mesh.centre)
            return _Drawn(mesh, *portrait(mesh, placement, camera, 300), frame, view, curves)

        self.work("Drawing", draw, lambda drawn: self._show(drawn, zoom, status), key="picture")

    def _show(self, drawn: _Drawn, zoom: bool, status: str) -> None:
        self.drawn, placement = drawn, self.placement
        self._until_drawn.open()
        self.model.set_picture(drawn.portrait)
        self.video.set_picture(drawn.frame, self._no_film)
        self.video.curves = drawn.curves
        if zoom and (curves := [curve for own in drawn.curves.values() for curve in own]):
            self.video.zoom_to(np.vstack(curves))
        height = np.ptp(placement.to_world(drawn.mesh.vertices)[:, 1])
        values = (*placement.rotation_deg, *placement.translation, placement.scale, height)
        for spin, value in zip((*self.turn, *self.shift, self.scale, self.height_mm), values, strict=True):
            if spin.value() != round(value, spin.decimals()):  # Or it would wipe what is being typed.
                with QSignalBlocker(spin):
                    spin.setValue(value)
        if drawn.frame is not None and drawn.view is None:
            status = "No head pose in this frame. Check the markers on the Pose page."
        self.status.setText(
            status or ("The green squares must lie on the markers." if _MARKERS in drawn.curves else "")
        )
        self._mark_points()

    def _mark_points(self) -> None:
        if (drawn := self.drawn) is None:
            return
        picked = [match.point for match in self._matches]
        if self._picked is not None:
            picked.append(self._picked)
        away = [
            np.nan_to_num(np.linalg.norm(drawn.portrait_points - point, axis=-1), nan=np.inf)
            for point in picked
        ]
        self.model.points = {
            at: np.array(divmod(gaps.argmin(), len(gaps))[::-1], float) for at, gaps in enumerate(away, 1)
        }
        self.video.points = {}
        for at, match in enumerate(self._matches if drawn.view else [], 1):
            assert drawn.view is not None
            reach = np.linalg.norm(self.placement.to_world(match.point) - match.camera)
            self.video.points[at] = drawn.view.pixels(match.camera + reach * match.direction)
        self.model.update()
        self.video.update()

    def _place(self, placement: Placement, status: str = "") -> None:
        rules = placed_rules(self.draft, *self._key, placement)
        self.place(f"Place {self._key.object}", rules)
        self.subject.setItemText(self.subject.currentIndex(), self._title(self._key))
        self._draw(status=status)

    def _typed(self, spin: QDoubleSpinBox) -> None:
        if self.drawn is None:
            return
        mesh, old = self.drawn.mesh, self.placement
        placed = old.to_world(mesh.vertices)

        def edited(boxes: list[QDoubleSpinBox], values: Triple) -> Triple:
            """Only the edited number is read back: the boxes round the others."""
            x, y, z = (spin.value() if box is spin else v for box, v in zip(boxes, values, strict=True))
            return x, y, z

        turn, shift = edited(self.turn, old.rotation_deg), edited(self.shift, old.translation)
        scale = spin.value() if spin is self.scale else old.scale
        if spin is self.height_mm and (height := np.ptp(placed[:, 1])) > 0:
            scale = float(f"{old.scale * spin.value() / height:.6g}")
        if self.on_table.isChecked() and spin not in self.shift:
            x, _, z = (placed.min(axis=0) + placed.max(axis=0)) / 2
            if not is_placed(self.draft, *self._key):
                settings = tracking_settings(self.draft)
                # A chin rest's distance counts from the origin, where there is no sheet to stand in front of.
                ahead_mm = 0.0 if settings.pose == "fixed" else _AHEAD_MM
                x, z = 0.0, ahead_mm * (-0.6 if settings.stage == "flat" else 1)
            self._place(standing(mesh, turn, scale, x, z))
        else:
            self._place(Placement(rotation_deg=turn, translation=shift, scale=scale))

    def _pick_on_mesh(self, x: float, y: float) -> None:
        if self.drawn and np.isfinite(point := self.drawn.portrait_points[round(y), round(x)]).all():
            self._picked = point
            self.status.setText("Now click the same point in the video.")
            self._mark_points()

    def _pick_in_video(self, x: float, y: float) -> None:
        if self._picked is None:
            self.status.setText("First click a point on the mesh, on the left.")
        elif (
            self.drawn
            and (view := self.drawn.view)
            and np.isfinite(ray := view.directions(np.array([x, y]))).all()
        ):
            self._matches.append(Match(self._picked, view.position, ray))
            self._picked = None
            self._mark_points()
            self._fit()

    def _fit(self) -> None:
        if self.drawn is None or not self._matches:
            return
        matches, start, table = (
            list(self._matches),
            self.placement,
            self.drawn.mesh if self.on_table.isChecked() else None,
        )

        def fitted(found: tuple[Placement, float]) -> None:
            self._place(found[0], f"Fitted to {len(matches)} points, {found[1]:.2f}° off on average.")

        self.work(
            "Fitting", lambda *_: fit_placement(matches, start, on_table=table), fitted, self.status.setText
        )

    def _forget_points(self) -> None:
        self._matches, self._picked = [], None
        self._mark_points()


def _showings(draft: Study, progress: Progress) -> dict[_Subject, list[_Showing]]:
    """The trials of each object and view. Earlier pages report the recordings that fail."""
    found: dict[_Subject, list[_Showing]] = {}
    for source, chain, _ in chains(draft, progress):
        try:
            trials = [] if isinstance(chain, str) else chain.trials
        except GazecastError:
            continue
        for trial in trials:
            for name in trial.objects:
                subject = _Subject(name, trial.view, trial.object if trial.members else "")
                found.setdefault(subject, []).append(_Showing(source, trial))
    return dict(sorted(found.items()))
