"""What every analysis's dock does: ask, run in the background, show, and notice when it is stale."""

from collections.abc import Callable
from typing import Any, ClassVar

from PySide6.QtWidgets import QWidget

from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.forms import Choices, ParameterDialog
from gazecast.viewer.qt.plot_canvas import PlotCanvas
from gazecast.viewer.qt.results import ResultView, TableView
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import follow


class AnalysisDock(ResultView):
    key: ClassVar[str]
    title: ClassVar[str]
    explanation: ClassVar[str]
    kind: ClassVar[type[Parameters]]
    analyse: ClassVar[Any]
    """The analysis: a static function of the study, the parameters and the progress callback."""
    hidden: ClassVar[tuple[str, ...]] = ()
    """Parameters that the dialog leaves out."""

    def __init__(self, services: Services, study: Study, result: Any, *tools: QWidget) -> None:
        super().__init__(services, self.key, self._run_again, *tools)
        self.session, self.study, self.result = services.session, study, result
        self._controls = self._controls_now(services)
        self.row = 0
        self.verdict.setText(result.verdict)
        self.caption.setText(result.caption)
        for signal in (self.session.events.study, self.session.events.look):
            follow(self, signal, self._check_inputs)
        self._check_inputs()

    @classmethod
    def choices(cls, study: Study) -> Choices:
        return {}

    @classmethod
    def ask(cls, services: Services) -> ParameterDialog[Any]:
        study, parameters = services.study, cls.next_parameters(services)
        fields = cls.kind.model_fields
        own_first = [name for names in reversed(cls.kind.sections().values()) for name in names]
        unused = {"pooled_sigma_percent"} if not study.gaze_map_paths else set()
        unused |= (
            {"rule", "cone_deg", "sigma_deg", "condition", "window_s", "end_s", "over"}
            if not len(study.fixations)
            else set()
        )
        names = [name for name in own_first if name in fields and name not in (*cls.hidden, *unused)]
        return ParameterDialog(
            services.dialog_parent,
            cls.title,
            cls.explanation,
            parameters,
            lambda chosen: cls.run(services, chosen),
            names=names,
            choices=cls.choices(study),
        )

    @classmethod
    def next_parameters(cls, services: Services) -> Parameters:
        """Those of the last run on this study, or else the study's defaults and the controls."""
        earlier = services.docks.widget(cls.key)
        if isinstance(earlier, cls) and earlier.study.path == services.study.path:
            return earlier.updated_parameters()
        return cls.first_parameters(services)

    @classmethod
    def first_parameters(cls, services: Services) -> Parameters:
        return services.study.resolve(cls.kind, services.session.look.parameters)

    @classmethod
    def run(cls, services: Services, parameters: Parameters) -> None:
        study = services.study

        def show(result: Any) -> None:
            services.docks.show(cls.key, cls.title, cls(services, study, result))

        services.jobs.start(
            cls.key,
            cls.title,
            lambda progress: cls.analyse(study, parameters, progress),
            show,
            owner=services,
        )

    def updated_parameters(self) -> Parameters:
        """This result's parameters, with the controls that have been changed since."""
        moved = {
            name: value
            for name, value in self._controls_now(self._services).items()
            if value != self._controls[name]
        }
        parameters: Parameters = self.result.parameters
        return parameters.changed(**moved)

    def add_rows_plot(self, title: str, draw: Callable[[Any, Any], None]) -> PlotCanvas:
        """A plot with a line for each row of the table, which can be clicked."""
        canvas = self.add_plot(title)
        canvas.plot(lambda figure: draw(figure, self.result))
        canvas.setToolTip("Click a row to show its object")
        canvas.on_click(
            lambda event: self.choose_row(min(max(round(event.ydata), 0), len(self.result.table) - 1))
        )
        return canvas

    def add_result_table(self) -> TableView:
        table = self.add_table()
        table.set_table(self.result.table)
        table.row_chosen.connect(self.choose_row)
        return table

    @property
    def is_open_study(self) -> bool:
        return self.session.study is not None and self.session.study.fingerprint == self.study.fingerprint

    def choose_row(self, row: int) -> None:
        self.row, cells = row, self.result.table.row(row, named=True)
        if self.is_open_study:
            self.session.show(cells["object"], view=cells.get("view") or "")

    def _controls_now(self, services: Services) -> dict[str, object]:
        return {
            name: value for name, value in services.session.look.parameters if name in self.kind.model_fields
        }

    def _check_inputs(self) -> None:
        if not self.is_open_study:
            same_folder = self.session.study is not None and self.session.study.path == self.study.path
            self.stale.say(
                "Out of date: the study has changed."
                if same_folder
                else f"Out of date: this is of {self.study.name}."
            )
        elif self.updated_parameters() != self.result.parameters:
            self.stale.say("Out of date: the controls have changed.")
        else:
            self.stale.hide()

    def _run_again(self) -> None:
        if self._services.study.path == self.study.path:
            self.run(self._services, self.updated_parameters())
        else:
            self.ask(self._services)
