"""Finds whatever can be worked on the screen, by its Qt class alone, and works it with real mouse and key events."""

from functools import partial

from PySide6 import QtWidgets as w
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from shiboken6 import isValid

LEFT, RIGHT, MIDDLE = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.MiddleButton
PLAIN, SHIFT, CONTROL = (
    getattr(Qt.KeyboardModifier, f"{name}Modifier") for name in ("No", "Shift", "Control")
)
# None of them is a path that leaves the working folder, or an address.
_TEXTS = (
    "",
    " ",
    "0",
    "1",
    "2",
    "-1",
    "0,5",
    "1e9",
    "nan",
    "p01",
    "ball",
    "group",
    "=1+1",
    "<b>é",
    "$x^",
    "a/b",
)
_KEYS = ("Up", "Down", "Left", "Right", "Space", "Return", "Delete", "F2", "Home", "End", "Tab")
_CONTROLS = (
    w.QAbstractButton,
    w.QComboBox,
    w.QAbstractSpinBox,
    w.QAbstractSlider,
    w.QLineEdit,
    w.QAbstractItemView,
    w.QTabBar,
    w.QSplitterHandle,
)


def controls_in(top):
    """What is in sight and takes input: Qt's own controls, and any widget that handles the mouse itself."""
    return [
        widget
        for widget in (top, *top.findChildren(w.QWidget))
        if widget.isVisible()
        and (isinstance(widget, (*_CONTROLS, w.QMenu)) or _handles_mouse(type(widget)))
        and widget.isEnabled()
        and widget.window() is top
        and not isinstance(widget.parentWidget(), w.QAbstractSpinBox)
        and in_sight(widget)
    ]


def in_sight(widget):
    return not _face_of(widget).visibleRegion().isEmpty()


def _face_of(widget):
    return widget.viewport() if isinstance(widget, w.QAbstractScrollArea) else widget


def ancestors(widget):
    while (widget := widget.parentWidget()) is not None:
        yield widget


def place_of(widget):
    """The title of its dock or dialog, and the product's classes that hold it."""
    holders = [widget, *ancestors(widget)]
    title = next((holder.windowTitle() for holder in holders if holder.windowTitle()), "")
    classes = [type(holder).__name__ for holder in holders if _is_ours(holder)]
    return f"in {title} ({' < '.join(classes[:5])})"


def name_of(widget):
    text = widget.text().strip() if isinstance(widget, w.QAbstractButton) else ""
    return f"{type(widget).__name__} '{(text or widget.accessibleName() or widget.toolTip())[:50]}'"


def kind_of(widget):
    """The same for a control in each dialog or dock that is made anew."""
    holder = next((own for own in ancestors(widget) if _is_ours(own)), None)
    return name_of(widget), type(holder)


def _is_ours(widget):
    return type(widget).__module__.startswith("gazecast")


def press_key(key, modifiers=PLAIN):
    top = (
        w.QApplication.activePopupWidget()
        or w.QApplication.activeModalWidget()
        or w.QApplication.activeWindow()
    )
    if top is not None:
        QTest.keyClick(_receiver(top), getattr(Qt.Key, f"Key_{key}"), modifiers)


class Hands:
    """A method returns what it would do in words, and a function that does it, so that the log precedes a crash."""

    def __init__(self, random):
        self._random = random

    def work(self, widget):
        words, act = self._choose(widget)
        return f"{words} {name_of(widget)} {place_of(widget)}", act

    def pointing(self, widget):
        """A click, a double click, a drag, a hover or a turn of the wheel."""
        random = self._random
        points = [self._point_in(widget) for _ in range(3)]
        button = random.choices([LEFT, RIGHT, MIDDLE], [8, 1.5, 0.5])[0]
        modifiers = random.choices([PLAIN, SHIFT, CONTROL], [8, 1, 1])[0]
        how = f"{button.name} {modifiers.name} at {points[0].toTuple()}"
        gestures = [
            (f"click {how}", partial(_drag, widget, points[:1], button, modifiers)),
            (f"drag {how}", partial(_drag, widget, points, button, modifiers)),
            (f"double-click {how}", partial(_double_click, widget, points[0])),
            ("hover", lambda: QTest.mouseMove(_receiver(widget), _in_window(widget, points[0]))),
            ("wheel", partial(_wheel, widget, points[0], random.choice([-600, -120, 120, 600]))),
        ]
        return random.choices(gestures, [4, 4, 1, 1, 1])[0]

    def _choose(self, widget):
        random = self._random
        if isinstance(widget, w.QAbstractButton):
            return "click", partial(
                _drag, widget, [QPoint(min(8, widget.width() // 2), widget.height() // 2)]
            )
        if isinstance(widget, w.QMenu) and (action := random.choice([*widget.actions(), None])):
            return f"choose '{action.text()}' of", partial(
                _drag, widget, [widget.actionGeometry(action).center()]
            )
        if isinstance(widget, w.QComboBox):
            return "open", widget.showPopup
        if isinstance(widget, w.QSpinBox | w.QDoubleSpinBox):
            near = [widget.value() + widget.singleStep() * steps for steps in (-3, -1, 1, 3)]
            value = random.choice([*near, widget.value() / 2, 2 * widget.value(), 0, widget.minimum()])
            return f"type {value:g} into", partial(_type, widget, f"{value:g}")
        if isinstance(widget, w.QLineEdit):
            text = random.choice(_TEXTS)
            return f"type {text!r} into", partial(_type, widget, text)
        if random.random() < 0.15:
            key = random.choice(_KEYS)
            return f"press {key} on", lambda: (widget.setFocus(), press_key(key))
        if isinstance(widget, w.QAbstractItemView) and (point := self._cell_in(widget)) is not None:
            if random.random() < 0.25:
                return f"double-click {point.toTuple()} of", partial(_double_click, widget.viewport(), point)
            return f"click {point.toTuple()} of", partial(_drag, widget.viewport(), [point])
        return self.pointing(_face_of(widget))

    def _cell_in(self, view):
        """Most of a short list is empty, so its rows are searched for."""
        for _ in range(20):
            point = self._point_in(view.viewport(), evenly=True)
            if self._random.random() < 0.3:
                point.setX(10)  # Where a row's check box is.
            if view.indexAt(point).isValid():
                return point
        return None

    def _point_in(self, widget, evenly=False):
        box, share = (
            widget.visibleRegion().boundingRect(),
            self._random.random if evenly else self._random.triangular,
        )
        return box.topLeft() + QPoint(int(share() * box.width()), int(share() * box.height()))


def _handles_mouse(kind):
    own = (base for base in kind.__mro__ if not base.__module__.startswith("PySide6"))
    return any({"mousePressEvent", "mouseReleaseEvent"} & vars(base).keys() for base in own)


def _receiver(widget):
    """Not `windowHandle()`, whose wrapper PySide may have declared deleted along with an earlier dialog."""
    number = widget.window().winId()
    return next(own for own in w.QApplication.topLevelWindows() if own.isVisible() and own.winId() == number)


def _in_window(widget, point):
    return widget.mapTo(widget.window(), point)


def _drag(widget, points, button=LEFT, modifiers=PLAIN):
    """Through the window, so that Qt finds the widget, moves the focus and respects dialogs as for a real mouse."""
    handle, places = _receiver(widget), [_in_window(widget, point) for point in points]
    QTest.mousePress(handle, button, modifiers, places[0])
    for place in places[1:]:
        if isValid(handle):
            QTest.mouseMove(handle, place)
    if isValid(handle):
        QTest.mouseRelease(handle, button, modifiers, places[-1])


def _double_click(widget, point):
    QTest.mouseDClick(_receiver(widget), LEFT, PLAIN, _in_window(widget, point))


def _wheel(widget, point, turn):
    places = QPointF(point), QPointF(widget.mapToGlobal(point))
    still = Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
    w.QApplication.sendEvent(widget, QWheelEvent(*places, QPoint(), QPoint(0, turn), *still))


def _type(widget, text):
    widget.setFocus()
    widget.selectAll()
    line = widget if isinstance(widget, w.QLineEdit) else widget.findChild(w.QLineEdit)
    if not line.isReadOnly():
        line.insert(text)
    QTest.keyClick(widget, Qt.Key.Key_Tab)
