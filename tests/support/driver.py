"""Works the window through its real menus and widgets."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QMouseEvent
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox

from gazecast.viewer.qt.window import Window

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


class Driver:
    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self._monkeypatch = qtbot, monkeypatch
        self.start()

    def start(self):
        QApplication.setStyle("Fusion")
        self.window = Window()
        self.session = self.window.session
        self.window.resize(1366, 768)
        with self.qtbot.waitExposed(self.window):
            self.window.show()

    def wait(self):
        """Until all jobs are done and drawn."""
        for _ in range(2):
            self.qtbot.waitUntil(lambda: self.window.settled, timeout=180_000)
            self.qtbot.wait(20)

    def open(self, path):
        self.window.opener.open(path)
        self.wait()

    def action(self, menu, title):
        actions = self.window.commands.menus[menu].actions()
        return next(action for action in actions if action.text().startswith(title))

    def menu(self, menu, title):
        action = self.action(menu, title)
        assert action.isEnabled()
        action.trigger()
        self.wait()

    def open_simulated(self, title):
        actions = self.action("File", "Open a simulated study").menu().actions()
        next(action for action in actions if action.text().startswith(title)).trigger()
        self.wait()

    def pick(self, picker, value, *, also=False):
        """Click a value in an open list, or with `also` its box."""
        picker.showPopup()
        listed = picker.view()
        index = listed.model().index(picker.offered.index(value) + 1 if value is not None else 0, 0)
        listed.scrollTo(index)
        box = listed.visualRect(index)
        if also:
            self.qtbot.mouseClick(listed.viewport(), LEFT, pos=QPoint(10, box.center().y()))
            assert listed.isVisible()
            picker.hidePopup()
        else:
            listed.setCurrentIndex(index)
            self.qtbot.keyClick(listed, Qt.Key.Key_Return)
        self.wait()

    def choose(self, combo, data):
        combo.setCurrentIndex(combo.findData(data))
        combo.activated.emit(combo.currentIndex())
        self.wait()

    def colour_at(self, point, view=0):
        place = self.position_of(point, view).toPoint()
        return self.pixels(self.window.stage.plotter)[place.y(), place.x()]

    def dialog(self):
        return [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()][-1]

    def accept(self):
        self.dialog().findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()
        self.wait()

    def will_save_as(self, path):
        """Answers the next file dialogs."""
        self._monkeypatch.setattr("gazecast.viewer.qt.services.ask_save_path", lambda *_: path)

    def pixels(self, widget=None):
        """Rows of red, green and blue of a widget, or of the whole window."""
        image = (widget or self.window).grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)

    def view_pixels(self, index):
        box = self.window.stage.rectangles[index]
        return self.pixels(self.window.stage.plotter)[box.top() : box.bottom(), box.left() : box.right()]

    def position_of(self, point, view=0):
        """Where a point of the mesh frame is drawn, by VTK's own projection."""
        stage = self.window.stage
        renderer = stage.views[view].renderer
        renderer.SetWorldPoint(*point, 1)
        renderer.WorldToDisplay()
        x, y, _ = renderer.GetDisplayPoint()
        return QPointF(x, stage.plotter.height() - y)

    def mouse(self, kind, position, buttons=NO_BUTTON, widget=None):
        """`kind` is 'press', 'move' or 'release'."""
        kinds = {
            "press": QEvent.MouseButtonPress,
            "move": QEvent.MouseMove,
            "release": QEvent.MouseButtonRelease,
        }
        button = NO_BUTTON if kind == "move" else LEFT
        event = QMouseEvent(kinds[kind], position, position, button, buttons, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(widget or self.window.stage.plotter, event)

    def drag(self, start, end, widget=None):
        self.mouse("press", start, LEFT, widget)
        for share in (0.5, 1.0):
            self.mouse("move", start + (end - start) * share, LEFT, widget)
        self.mouse("release", end, widget=widget)
        self.wait()

    def click_plot(self, canvas, axes, x, y):
        across, up = axes.transData.transform((x, y))
        self.qtbot.mouseClick(canvas, LEFT, pos=QPointF(across, canvas.height() - up).toPoint())
        self.wait()
