"""The dialog that exports a figure, with a live preview."""

import contextlib
from collections.abc import Callable
from typing import get_args

from matplotlib import font_manager
from PySide6.QtCore import QObject, QSignalBlocker, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QLineEdit,
    QListWidget,
    QTabWidget,
    QWidget,
)

from gazecast.analysis.core.errors import FileError, GazecastError, joined
from gazecast.analysis.stats.analysis import analysis_of, entry_named
from gazecast.analysis.stats.runs import runs_of
from gazecast.analysis.study.study import Study
from gazecast.viewer.export.figure import Preview, preview_figure, write_figure
from gazecast.viewer.plots.style import FIGURE_SUFFIXES, MM_PER_INCH
from gazecast.viewer.qt.figure_fields import Scroller, TextFields, Ticks, titled
from gazecast.viewer.qt.forms import ParameterForm
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import Banner, Picture, button, column, holding, label, name_list, row
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.figure_spec import (
    COLUMN_WIDTHS_MM,
    DEFAULT_FONT,
    FigureSpec,
    PlotChoice,
    Side,
    save_figure_spec,
    saved_figure,
)
from gazecast.viewer.state.maps import map_titles

_PREVIEW_WIDTH_PX = 1000
_SIDES: tuple[Side, ...] = (*get_args(Side)[1:], "camera")
_JOURNAL_FONTS = ("Arial", "Helvetica", "Liberation Sans", "Times New Roman", "Liberation Serif")


class FigureDialog(QDialog):
    def __init__(self, services: Services, content: Content) -> None:
        super().__init__(services.dialog_parent)
        self.setWindowTitle("Export figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._services = services
        self.spec = FigureSpec(
            objects=(content.title,), look=content.look, cameras={content.title: _as_seen(services, content)}
        )
        self.preview, self.banner = Picture("Drawing the preview…"), Banner()
        self.preview.setMinimumSize(420, 320)
        self.measures = label(role="muted")
        self.tabs = QTabWidget()
        self.tabs.addTab(self._content_tab(content.study), "Content")
        self.tabs.addTab(self._text_tab(), "Text")
        self.tabs.addTab(self._page_tab(), "Page")
        self.name = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.name.addItems(list(content.study.settings.figures))
        self.name.setEditText(self._unused_name(content.title))
        self.name.setToolTip("Choose a saved figure to load it, or type a name")
        self.name.textActivated.connect(self._load)
        self.export_button, self.save_button = button("Export…", self._export), button("Save", self._save)
        self.export_button.setDefault(True)
        saving = (
            label("Save and Export keep it in the study as", "heading"),
            row(self.name, self.save_button, grow=self.name),
        )
        side = holding(column(self.tabs, *saving, grow=self.tabs))
        side.setFixedWidth(300)
        buttons = button("Copy", self._copy), button("Close", self.reject), self.export_button
        body = row(column(self.preview, self.banner, grow=self.preview), side)
        self.setLayout(column(body, row(self.measures, None, *buttons), margin=12, grow=body))
        self.resize(services.dialog_parent.size() * 0.88)
        self.finished.connect(lambda: services.jobs.cancel("preview"))
        self._offer([panel.map.title for panel in content.panels])

    def _content_tab(self, study: Study) -> QWidget:
        self.presets = QComboBox(placeholderText="As on the Page tab")
        for name, width_mm in COLUMN_WIDTHS_MM.items():
            self.presets.addItem(f"{name} ({width_mm:g} mm)", width_mm)
        self.presets.activated.connect(self._use_preset)
        self.maps, self.sides, self.plots = Ticks(), Ticks(columns=3), Ticks()
        self.sides.offer(["As on screen" if side == "camera" else side.capitalize() for side in _SIDES])
        self.maps.toggled.connect(self._toggle_map)
        self.sides.toggled.connect(self._toggle_side)
        self.plots.toggled.connect(self._toggle_plot)
        self._no_plots = label("Run an analysis, and its plots can be added here.", "muted", wrap=True)
        self.objects = name_list(QListWidget.SelectionMode.MultiSelection)
        self.objects.addItems([*study.scenes, *study.objects])
        self.objects.setFixedHeight(self.objects.sizeHintForRow(0) * min(self.objects.count(), 6) + 6)
        self.objects.itemSelectionChanged.connect(self._choose_objects)
        parts = column(
            *titled("Width", self.presets),
            *titled("Maps", self.maps),
            *titled("Sides, in the order ticked", self.sides),
            *titled("Objects (click to add)", self.objects),
            *titled("Plots", self.plots, self._no_plots),
            None,
            margin=8,
        )
        tab = Scroller()
        tab.hold(parts)
        return tab

    def _text_tab(self) -> QWidget:
        self.title, self.texts = QLineEdit(placeholderText="No title"), TextFields()
        self.title.textEdited.connect(lambda title: self._change(title=title))
        self.texts.edited.connect(lambda text, own: self._change(headings=self.spec.headings | {text: own}))
        hint = label("Clear a field to leave its text out.", "muted", wrap=True)
        parts = *titled("Title", self.title), *titled("Headings and labels", self.texts), hint
        return holding(column(*parts, margin=8, grow=self.texts))

    def _page_tab(self) -> QWidget:
        installed = font_manager.get_font_names()
        fonts = {font: font for font in (DEFAULT_FONT, *_JOURNAL_FONTS) if font in installed}
        self.page = ParameterForm(self.spec.page, choices={"font": fonts})
        self.page.changed.connect(lambda page: self._change(page=page))
        return holding(column(self.page, None, margin=8))

    def _offer(self, titles: list[str]) -> None:
        """Fill the lists for a new spec."""
        self._all_maps = self.spec.look.panels
        self._shown_maps, self._texts = set(range(len(self._all_maps))), set(self.spec.headings)
        self.maps.offer(
            [
                joined(title, one.selection.caption())
                for title, one in zip(titles, self._all_maps, strict=True)
            ]
        )
        # A saved figure's plot stands in for the same one of a later run.
        plots = {_plot_title(one): one for one in (*_plots_of_runs(self._services.study), *self.spec.plots)}
        self._all_plots = list(plots.values())
        self.plots.offer(list(plots))
        self._no_plots.setVisible(not plots)
        self.page.set_parameters(self.spec.page)
        with QSignalBlocker(self.objects):
            for at in range(self.objects.count()):
                self.objects.item(at).setSelected(self.objects.item(at).text() in self.spec.objects)
        self._change()

    def _unused_name(self, stem: str) -> str:
        taken = self._services.study.settings.figures
        return next(
            name for name in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 3))) if name not in taken
        )

    def _use_preset(self) -> None:
        self.page.set_parameters(page := self.spec.page.changed(width_mm=self.presets.currentData()))
        self._change(page=page)

    def _toggle_map(self, at: int) -> None:
        self._shown_maps = self._shown_maps ^ {at} or {at}
        panels = [self._all_maps[shown] for shown in sorted(self._shown_maps)]
        self._change(look=self.spec.look.changed(panels=panels))

    def _toggle_side(self, at: int, is_ticked: bool) -> None:
        sides = [side for side in self.spec.sides if side != _SIDES[at]]
        if is_ticked:  # The first side takes the place of the view that the dialog starts with.
            sides = [_SIDES[at]] if sides == ["camera"] else [*sides, _SIDES[at]]
        self._change(sides=sides or "camera")

    def _toggle_plot(self, at: int, is_ticked: bool) -> None:
        others = [plot for plot in self.spec.plots if plot != self._all_plots[at]]
        self._change(plots=[*others, self._all_plots[at]] if is_ticked else others)

    def _choose_objects(self) -> None:
        rows = sorted(index.row() for index in self.objects.selectedIndexes())
        if rows:
            self._change(objects=tuple(self.objects.item(at).text() for at in rows))

    def _change(self, **changes: object) -> None:
        spec = self.spec = self.spec.changed(**changes)
        self.maps.set_ticked(self._shown_maps)
        self.sides.set_ticked([_SIDES.index(side) for side in spec.sides])
        self.plots.set_ticked([at for at, plot in enumerate(self._all_plots) if plot in spec.plots])
        self.presets.setCurrentIndex(self.presets.findData(spec.page.width_mm))
        self.measures.setText("Drawing…")
        self.export_button.setEnabled(True)
        dpi = min(max(30, round(_PREVIEW_WIDTH_PX / spec.page.width_mm * MM_PER_INCH)), 1200)
        self._draw("preview", self, spec.changed(page=spec.page.changed(dpi=dpi)), self._show, self._fail)

    def _draw(
        self,
        key: str,
        owner: QObject,
        spec: FigureSpec,
        done: Callable[[Preview], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        services, study = self._services, self._services.study
        services.jobs.start(
            key,
            "Drawing",
            lambda progress: services.exporter.run(preview_figure, study, spec, progress=progress),
            done,
            failed,
            owner=owner,
        )

    def _show(self, preview: Preview) -> None:
        # A figure that did not fit knows its texts only as far as it got.
        texts = list({**({} if preview.png else self.texts.fields), **preview.wording.automatic})
        self._texts = {preview.wording.automatic_title, *texts, *(() if preview.png else self._texts)}
        self.texts.offer(texts, self.spec.headings)
        if (title := preview.wording.title(preview.wording.automatic_title)) != self.title.text():
            self.title.setText(title)
        if not preview.png:
            self._fail(preview.notes[0])
            return
        self.preview.show_image(QImage.fromData(preview.png))
        size = f"{self.spec.page.width_mm:g} × {preview.height_mm:.0f} mm"
        self.measures.setText(f"{size} · text of {preview.font_pt:g} pt")
        self.banner.say("\n".join(preview.notes), "notice")
        self.banner.setVisible(bool(preview.notes))

    def _fail(self, message: str) -> None:
        self.preview.show_image(QImage(), "No preview")
        self.measures.clear()
        self.export_button.setEnabled(False)
        self.banner.say(message, "error")

    def _load(self, name: str) -> None:
        study = self._services.study
        if name in study.settings.figures:
            self.spec, titles = saved_figure(study, name), map_titles(study)
            self._offer([titles.get(one.name, one.name.capitalize()) for one in self.spec.look.panels])

    def _name(self) -> str:
        return self.name.currentText().strip() or self._unused_name("figure")

    def _finished_spec(self) -> FigureSpec:
        """Without the words for headings that the figure no longer has."""
        headings = self.spec.headings.items()
        return self.spec.changed(headings={text: own for text, own in headings if text in self._texts})

    def _keep(self, spec: FigureSpec) -> None:
        name = self._name()
        self._services.undo.save_settings(
            f"Save the figure {name}", lambda study: save_figure_spec(study, name, spec)
        )

    def _save(self) -> None:
        name = self._name()
        try:
            self._keep(self._finished_spec())
        except GazecastError as error:
            self.banner.say(str(error), "error")
        else:
            self.banner.say(
                f'Saved. Make it again with: gazecast figure STUDY --name "{name}" -o FILE', "notice"
            )

    def _copy(self) -> None:
        def copy(preview: Preview) -> None:
            if not preview.png:
                raise GazecastError(preview.notes[0])
            QApplication.clipboard().setImage(QImage.fromData(preview.png))

        self._draw("copy", self._services, self.spec, copy)

    def _export(self) -> None:
        services, study, spec = self._services, self._services.study, self._finished_spec()
        if services.export(
            self.name.currentText(),
            FIGURE_SUFFIXES,
            lambda path, progress: services.exporter.run(write_figure, study, spec, path, progress=progress),
        ):
            with contextlib.suppress(FileError):  # A read-only study still gets its figure.
                self._keep(spec)
            self.accept()


def _as_seen(services: Services, content: Content) -> Camera:
    """A camera, in the mesh file's units, whose box is just what the first view shows."""
    camera = services.session.camera or content.home
    for view in services.stage.rectangles[:1]:
        width_px, height_px = max(view.width(), 1), max(view.height(), 1)
        camera = camera.changed(
            angle_deg=camera.field_of_view_deg(width_px, height_px), aspect=width_px / height_px
        )
    return camera.scaled(1 / content.study.surface(content.object_name).scale)


def _plots_of_runs(study: Study) -> list[PlotChoice]:
    """Those of each analysis's latest run."""
    latest = {run.analysis: run for run in reversed(runs_of(study))}
    return [
        PlotChoice(analysis=name, plot=plot.title, parameters=run.parameters)
        for name, run in latest.items()
        for plot in analysis_of(entry_named(name)).plots
    ]


def _plot_title(choice: PlotChoice) -> str:
    return joined(entry_named(choice.analysis).title, choice.plot, by=": ")
