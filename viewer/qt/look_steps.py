"""Makes each change of the views, the selection and the controls a step of undo."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication

from gazecast.viewer.qt.undo import Step, UndoStack
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.session import Session

_SAME_GESTURE_MS = 700  # Between two turns of a wheel, or two typed digits.


class LookSteps:
    def __init__(self, stack: UndoStack, session: Session) -> None:
        self._stack, self._session = stack, session
        self._study, self._object_name, self._look = session.study, session.object_name, session.look
        self._latest: Step | None = None
        """The step that the present gesture goes on with."""
        self._pause = QTimer(stack, singleShot=True, interval=_SAME_GESTURE_MS)
        self._pause.timeout.connect(self._end_gesture)
        for signal in (session.events.study, session.events.object_name, session.events.look):
            signal.connect(self._follow)

    def put_back(self, object_name: str, look: Look) -> None:
        """Show these without making a step of it."""
        self._object_name, self._look, self._latest = object_name, look, None
        with self._session.together():
            self._session.object_name, self._session.look = object_name, look

    def _follow(self) -> None:
        session, study, object_name, look = self._session, self._study, self._object_name, self._look
        self._study, self._object_name, self._look = session.study, session.object_name, session.look
        if session.study is not study or session.look == look or self._stack.replaying:
            return
        title, is_gradual = _described(look, session.look)
        redo = partial(self._go_to, session.object_name, session.look)
        self._pause.start()
        latest = self._latest if self._stack.command(self._stack.index() - 1) is self._latest else None
        if latest and is_gradual and latest.text() == title:
            latest.do_again = redo
        else:
            self._latest = self._stack.add(title, partial(self._go_to, object_name, look), redo)

    def _end_gesture(self) -> None:
        if QGuiApplication.mouseButtons() == Qt.MouseButton.NoButton:
            self._latest = None
        else:  # A slider is being held still.
            self._pause.start()

    def _go_to(self, object_name: str, look: Look) -> None:
        """The object too, since a scene or a pair of sequences holds for some objects only."""
        study = self._session.study
        self.put_back(object_name if study and object_name in study.objects else self._object_name, look)


def _described(before: Look, after: Look) -> tuple[str, bool]:
    """The step's title, and whether it moves a number, which one gesture changes many times."""
    if len(after.panels) != len(before.panels):
        return "Add a view" if len(after.panels) > len(before.panels) else "Close a view", False
    if after.panels != before.panels:
        return "Change the views", False
    for part in ("selection", "parameters", "appearance"):
        old, new = getattr(before, part), getattr(after, part)
        for name, value in new:
            if value != (earlier := getattr(old, name)):
                if isinstance(value, float) or isinstance(earlier, float) or type(value) is int:
                    return f"Change {type(new).model_fields[name].title or name}", True
                if part == "selection":
                    return "Change the selection", False
                return f"Change {type(new).model_fields[name].title or name}", False
    return "Change the colour limits", True
