"""The dialog that exports a figure, with a live preview."""

import contextlib
from collections.abc import Callable

from PySide6.QtCore import QObject, QSignalBlocker, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QComboBox, QDialog, QListWidget

from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.viewer.export.figure import figure_png, write_figure
from gazecast.viewer.plots.style import FIGURE_SUFFIXES, MM_PER_INCH
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import Banner, Picture, button, column, holding, label, name_list, row
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.figure_spec import (
    COLUMN_WIDTHS_MM,
    FigureSpec,
    Page,
    save_figure_spec,
    saved_figure,
)

_PREVIEW_WIDTH_PX = 1000


class FigureDialog(QDialog):
    def __init__(self, services: Services, content: Content) -> None:
        super().__init__(services.dialog_parent)
        self.setWindowTitle("Export figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._services, camera = services, services.session.camera or content.home
        camera = camera.scaled(1 / content.study.surface(content.object_name).scale)
        self.spec = FigureSpec(
            objects=(content.object_name,), look=content.look, cameras={content.object_name: camera}
        )
        self.preview, self.banner = Picture("Drawing the preview…"), Banner()
        self.preview.setMinimumSize(420, 320)
        self.presets = QComboBox()
        self.presets.addItems(["Journal column width…", *COLUMN_WIDTHS_MM])
        self.presets.textActivated.connect(self._use_preset)
        self.page = ParameterForm(self.spec.page)
        self.page.changed.connect(lambda page: self._change(page=page))
        self.objects = name_list(QListWidget.SelectionMode.MultiSelection)
        self.objects.addItems([*content.study.scenes, *content.study.objects])
        self.objects.itemSelectionChanged.connect(self._choose_objects)
        self.name = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.name.addItems(list(content.study.settings.figures))
        self.name.setEditText(self._unused_name(content.object_name))
        self.name.setToolTip("Choose a saved figure to load it, or type a name")
        self.name.textActivated.connect(self._load)
        self.export_button, self.save_button = button("Export…", self._export), button("Save", self._save)
        self.export_button.setDefault(True)
        side = holding(
            column(
                self.presets,
                self.page,
                label("Objects (click to add)", "heading"),
                self.objects,
                label("Keep with the study as", "heading"),
                row(self.name, self.save_button, grow=self.name),
                grow=self.objects,
            )
        )
        side.setFixedWidth(260)
        actions = row(None, button("Copy", self._copy), button("Close", self.reject), self.export_button)
        body = row(self.preview, side, grow=self.preview)
        self.setLayout(column(self.banner, body, actions, margin=12, grow=body))
        self.resize(services.dialog_parent.size() * 0.84)
        self.finished.connect(lambda: services.jobs.cancel("preview"))
        self._show_spec()

    def _unused_name(self, stem: str) -> str:
        taken = self._services.study.settings.figures
        return next(
            name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 3))) if name not in taken
        )

    def _show_spec(self) -> None:
        self.page.set_parameters(self.spec.page)
        with QSignalBlocker(self.objects):
            for at in range(self.objects.count()):
                self.objects.item(at).setSelected(self.objects.item(at).text() in self.spec.objects)
        self._change()

    def _use_preset(self, name: str) -> None:
        self.spec = self.spec.changed(
            page=self.spec.page.changed(width_mm=COLUMN_WIDTHS_MM.get(name, Page().width_mm))
        )
        self._show_spec()

    def _choose_objects(self) -> None:
        rows = sorted(index.row() for index in self.objects.selectedIndexes())
        if rows:
            self._change(objects=tuple(self.objects.item(at).text() for at in rows))

    def _change(self, **changes: object) -> None:
        self.spec = self.spec.changed(**changes)
        self.banner.hide()
        dpi = min(max(30, round(_PREVIEW_WIDTH_PX / self.spec.page.width_mm * MM_PER_INCH)), 1200)
        self._draw(
            "preview",
            self,
            self.spec.changed(page=self.spec.page.changed(dpi=dpi)),
            self.preview.show_image,
            self._fail_preview,
        )

    def _draw(
        self,
        key: str,
        owner: QObject,
        spec: FigureSpec,
        done: Callable[[QImage], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        services, study = self._services, self._services.study
        services.jobs.start(
            key,
            "Drawing",
            lambda progress: QImage.fromData(
                services.exporter.run(figure_png, study, spec, progress=progress)
            ),
            done,
            failed,
            owner=owner,
        )

    def _fail_preview(self, message: str) -> None:
        self.preview.show_image(QImage(), "No preview")
        self._complain(message)

    def _complain(self, message: str) -> None:
        self.banner.say(message, "error")

    def _load(self, name: str) -> None:
        if name in self._services.study.settings.figures:
            self.spec = saved_figure(self._services.study, name)
            self._show_spec()

    def _name(self) -> str:
        return self.name.currentText().strip() or self._unused_name("figure")

    def _save(self) -> None:
        name = self._name()
        try:
            self._services.session.study = save_figure_spec(self._services.study, name, self.spec)
        except GazecastError as error:
            self._complain(str(error))
        else:
            self.banner.say(
                f'Saved. Make it again with: gazecast figure STUDY --name "{name}" -o FILE', "notice"
            )

    def _copy(self) -> None:
        self._draw("copy", self._services, self.spec, QApplication.clipboard().setImage)

    def _export(self) -> None:
        services, study, spec = self._services, self._services.study, self.spec
        if services.export(
            self.name.currentText(),
            FIGURE_SUFFIXES,
            lambda path, progress: services.exporter.run(write_figure, study, spec, path, progress=progress),
        ):
            with contextlib.suppress(FileError):  # A read-only study still gets its figure.
                services.session.study = save_figure_spec(study, self._name(), spec)
            self.accept()
