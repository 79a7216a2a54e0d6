"""The dock that shows a model's filters."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from gazecast.analysis.dpm.model import Model
from gazecast.analysis.dpm.model_file import save_model
from gazecast.viewer.export.dpm import save_filters
from gazecast.viewer.plots.dpm_filters import draw_filters
from gazecast.viewer.plots.style import FIGURE_SUFFIXES
from gazecast.viewer.qt.dpm.choices import Choice, DetectorChoice
from gazecast.viewer.qt.dpm.workbench import Workbench
from gazecast.viewer.qt.plot_canvas import PlotCanvas
from gazecast.viewer.qt.widgets import ShortLabel, button, column, icon_button, row


class FiltersView(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.detector, self.kind = DetectorChoice(bench), Choice("Model", 7)
        self.member = Choice("Member of the vote", 9)
        self.mirror_images = QCheckBox("Mirror images")
        self.caption, self.canvas = ShortLabel("muted"), PlotCanvas(bench.services)
        tools = row(
            self.detector,
            self.kind,
            self.member,
            self.mirror_images,
            None,
            button("Save model…", self._save),
            icon_button("tray-arrow-down", "Export this figure…", self._export),
        )
        self.setLayout(column(tools, self.canvas, self.caption, margin=6, grow=self.canvas))
        bench.detector_changed.connect(self._follow_detector)
        self.kind.currentIndexChanged.connect(self._list_members)
        self.member.currentIndexChanged.connect(self._draw)
        self.mirror_images.toggled.connect(self._draw)
        self._follow_detector()

    @property
    def model(self) -> Model:
        return self._bench.detector.models[self.kind.currentIndex()]

    def _follow_detector(self) -> None:
        kinds = [model.kind for model in self._bench.detector.models]
        self.kind.offer(kinds, kinds[-1])
        self._list_members()

    def _list_members(self) -> None:
        self.member.offer([f"Member {index + 1}" for index in range(len(self.model.members))], "Member 1")
        self.member.setVisible(bool(self.model.others))
        self._draw()

    def _draw(self) -> None:
        index = self.member.currentIndex()
        self.caption.setText(
            f"{self.model.describe_member(index)}. Each even component mirrors the one before it."
        )
        self.canvas.plot(
            partial(
                draw_filters, model=self.model.members[index], mirror_images=self.mirror_images.isChecked()
            )
        )

    def _save(self) -> None:
        model = self.model
        name = f"{model.label}-{model.kind.lower()}"
        self._bench.services.export(name, (".npz",), lambda path, _: save_model(path, model))

    def _export(self) -> None:
        model, member, mirror_images = self.model, self.member.currentIndex(), self.mirror_images.isChecked()
        self._bench.services.export(
            f"{model.label}-filters",
            FIGURE_SUFFIXES,
            lambda path, _: save_filters(model, path, mirror_images=mirror_images, member=member),
        )
