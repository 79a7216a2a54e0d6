"""The dock that shows what each feature contributes to a learned model. It follows the object on screen."""

from PySide6.QtGui import QShowEvent

from gazecast.analysis.core.progress import Progress
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.saliency.learned import VISIBILITY, Contributions, contributions
from gazecast.analysis.saliency.models import computed_models, model_note
from gazecast.viewer.plots.saliency import draw_contributions
from gazecast.viewer.qt.results import ResultView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import Gate
from gazecast.viewer.state.map_choice import MapChoice

_KEY, _TITLE = "contributions", "Feature contributions"


class ContributionsDock(ResultView):
    def __init__(self, services: Services) -> None:
        super().__init__(services, _KEY, self._follow)
        self.session = services.session
        self.stale.hide()
        self.found: Contributions | None = None
        self._model, self._show_first = "learned", False
        self._inputs: tuple[object, ...] = ()
        self.bars, self.table = self.add_plot("Features"), self.add_table()
        self.bars.setToolTip("Click a feature to show its contribution on the mesh")
        self.bars.on_click(lambda event: self.choose_row(round(event.ydata)))
        self.table.row_chosen.connect(self.choose_row)
        self._until_found = Gate(self.tabs)
        self.session.events.content.connect(self._follow)

    @classmethod
    def open(cls, services: Services, *, keeping_views: bool = False) -> None:
        earlier = services.docks.widget(_KEY)
        dock = earlier if isinstance(earlier, cls) else cls(services)
        dock._inputs, dock._show_first = (), not keeping_views
        services.docks.show(_KEY, _TITLE, dock)
        dock._follow()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow()

    def choose_row(self, row: int) -> None:
        if self.found and 0 <= row < len(self.found.parts):
            panels = MapChoice(name=self._model), MapChoice(name=f"{self._model}:{self.found.parts[row]}")
            self.session.look = self.session.look.changed(panels=panels)

    def _follow(self) -> None:
        """Explain the learned model in the views, or else the shipped one."""
        study, name, look = self.session.study, self.session.object_name, self.session.look
        if study is None or not self.isVisible():
            return
        weights = {key: found.weights for key, found in computed_models(study).items() if found.weights}
        shown = (panel.name.partition(":")[0] for panel in look.panels)
        model = self._model = next((key for key in shown if key in weights), "learned")
        if self._inputs == (inputs := (study.path, study.fingerprint, name, look.selection, model)):
            self._draw()
            return
        if self._inputs[:1] != inputs[:1]:
            self._say("Working out what each feature contributes…")
        self._inputs = inputs
        self._until_found.close()

        def work(progress: Progress) -> tuple[Contributions, str]:
            viewing = viewing_of(study, name, look.selection)
            seen = "from the observers' viewpoints" if len(viewing.eyes) else "from all around"
            caption = [computed_models(study)[model].title, name, seen, model_note(study, name, model)]
            return contributions(viewing, weights[model](), progress), " · ".join(filter(None, caption))

        self._services.jobs.start(_KEY, _TITLE, work, self._show, self._say, owner=self)

    def _show(self, done: tuple[Contributions, str]) -> None:
        self.found, caption = done
        self._until_found.open()
        self.simulated = self._services.study.settings.simulated
        self.caption.setText(caption)
        self.table.set_table(self.found.table)
        if self._show_first:
            self._show_first = False
            self.choose_row(int(self.found.parts[0] == VISIBILITY))  # The first that was learned.
        self._draw()

    def _say(self, message: str) -> None:
        self.found = None
        self.verdict.setText(message)
        self.caption.clear()
        self.table.set_table(self.table.table.clear())
        self.bars.plot(None)

    def _draw(self) -> None:
        if found := self.found:
            names = [panel.name for panel in self.session.look.panels]
            rows = (row for row, part in enumerate(found.parts) if f"{self._model}:{part}" in names)
            chosen = next(rows, None)
            self.verdict.setText(
                "Click a feature to see on the mesh where it raises and lowers the prediction."
                if chosen is None
                else "{}. {}".format(*found.table["feature", "meaning"].row(chosen))
            )
            self.bars.plot(lambda figure: draw_contributions(figure, found.table, chosen))
