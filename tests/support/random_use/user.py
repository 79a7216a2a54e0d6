"""The process that holds the window: `python -m random_use.user SEED ACTIONS`. It prints each action, then does it."""

import faulthandler
import itertools
import logging
import random
import re
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

from PySide6 import QtWidgets as w
from PySide6.QtCore import QMimeData, QPointF, Qt, QThread, QTimer, QUrl, qInstallMessageHandler
from PySide6.QtGui import QDropEvent
from shiboken6 import isValid

from gazecast.viewer.qt.application import start
from random_use import hands
from random_use.files import FileWatch
from random_use.studies import write_other_files, write_studies

_HANG_S = 180  # A kernel's first compilation on a busy machine is no hang.
_PATIENCE_S = 0.6
_SIZES = ((1100, 640), (1000, 560), (1366, 768), (640, 480))  # Drawing is most of the run's work.
_ACTIONS_WITH_VIDEO = 1000  # A shorter run would spend its time on making and following the video.
_BAD_WARNING = re.compile(r"(?i)deleted|destroyed|another thread|different thread|recursive|painter")
_ENDS_THE_RUN = "Quit"


def fault(text):
    print(f"FAULT: {text}")


class RandomUser:
    def __init__(self, seed, action_count):
        self._random, self._action_count, self._number = random.Random(seed), action_count, 0
        self._hands, folder = hands.Hands(self._random), Path.cwd()
        self._studies = write_studies(folder / "studies", with_video=action_count >= _ACTIONS_WITH_VIDEO)
        self._others = write_other_files(folder / "others")
        self._exports, self._export_numbers = folder / "exports", itertools.count()
        self._exports.mkdir()
        self._watch = FileWatch([folder / "studies", folder / "others", *(folder / "home").glob("demo*")])
        self._acting_at = [0]
        """The depths of the event loops in which an action has not returned, as one that opens a dialog has not."""
        self._waits_until_s, self._cancelled_at_s = 0.0, {}
        self._has_left, self._uses = False, Counter()
        self._start(self._studies[0])

    def _start(self, path):
        _, self.window = start(path)
        self.window.resize(*_SIZES[0])
        self.window.activateWindow()
        self._wait(_HANG_S / 10)

    def step(self):
        QTimer.singleShot(20 if self._waits_until_s else 1, self.step)
        depth = QThread.currentThread().loopLevel()
        if self._has_left or depth <= self._acting_at[-1]:
            return
        faulthandler.dump_traceback_later(_HANG_S, exit=True)
        if _effort_s() < self._waits_until_s and not self.window.settled:
            return
        self._waits_until_s = 0.0
        self._acting_at.append(depth)
        try:
            self._check()
            words, act = self._choose() if self._number < self._action_count else self._leave()
            self._number += 1
            print(f"{self._number:6} | {words}")
            self._watch.note(self._number, words)
            act()
        finally:
            self._acting_at.pop()

    def _check(self):
        jobs = set(self.window.jobs.running.values())
        for path in self._watch.changed_unasked(self._number, jobs):
            fault(f"{path.relative_to(Path.cwd())} changed unasked")
        now_s = time.monotonic()
        self._cancelled_at_s = {job: self._cancelled_at_s.get(job, now_s) for job in jobs if job.cancelled}
        for job, since_s in self._cancelled_at_s.items():
            if now_s - since_s > _HANG_S:
                fault(f"the job '{job.key}' does not end though it was cancelled")
                self._cancelled_at_s[job] = now_s

    def _choose(self):
        if popup := w.QApplication.activePopupWidget():
            choices = {partial(self._work_in, popup): 4, partial(self._key, "Escape"): 1}
        elif isinstance(modal := w.QApplication.activeModalWidget(), w.QFileDialog):
            return self._answer(modal)
        elif modal:
            # A dialog with pages deserves a longer stay.
            stay = 60 if modal.findChild(w.QStackedWidget) else 5
            choices = {
                partial(self._work_in, modal): stay,
                partial(self._accept, modal): 2,
                partial(self._key, "Escape"): 1,
                partial(self._key, "Z", hands.CONTROL): stay / 30,
                self._pause: stay / 15,
            }
        else:
            choices = {
                self._work_anywhere: 62,
                self._command: 14,
                self._point_at_views: 40 if self._holds_region_tool() else 7,
                self._open_study: 1.2,
                self._close_dock: 1,
                self._pause: 2,
                self._give_up_jobs: 1,
                partial(self._key, "Escape"): 2,
                partial(self._key, "Z", hands.CONTROL): 2,
                partial(self._key, "Z", hands.CONTROL | hands.SHIFT): 1,
                self._resize: 0.3,
                self._restart: 0.1,
            }
        while not (action := self._random.choices(list(choices), list(choices.values()))[0]()):
            pass
        return action

    def _work_anywhere(self):
        tops = [top for top in w.QApplication.topLevelWidgets() if top.isVisible()]
        return self._work_in(self._random.choice(sorted(tops, key=w.QWidget.windowTitle)))

    def _work_in(self, top):
        if not (controls := hands.controls_in(top)):
            return None
        focus = w.QApplication.focusWidget()
        if isinstance(focus, w.QLineEdit) and focus in controls and self._random.random() < 0.3:
            widget = focus  # Such as the editor of a table's cell, which any other click would close.
        else:
            widget = self._least_used({own: hands.kind_of(own) for own in controls})
        if widget is self.window.stage.plotter:
            return self._point_at_views()
        words, act = self._hands.work(widget)
        return words, lambda: (top.activateWindow(), act())

    def _least_used(self, names):
        """What has seldom been used is likelier, so that the run reaches what is seldom in sight."""
        chosen = self._random.choices(list(names), [1 / (1 + self._uses[name]) for name in names.values()])[0]
        self._uses[names[chosen]] += 1
        return chosen

    def _point_at_views(self):
        views = self.window.stage.plotter
        if not hands.in_sight(views):
            return None
        words, act = self._hands.pointing(views)
        return f"{words} on the views{' with a region tool' if self._holds_region_tool() else ''}", act

    def _holds_region_tool(self):
        """By what is on the screen, not by what the product believes."""
        dock = self.window.docks.widget("painting")
        tools = dock.toolbox.buttons.items() if dock else ()
        return any(name != "turn" and tool.isChecked() and hands.in_sight(tool) for name, tool in tools)

    def _command(self):
        found = []
        for menu in self.window.findChildren(w.QMenu):
            if title := menu.title().replace("&", ""):
                menu.aboutToShow.emit()
                found += [
                    (f"{title} › {action.text()}", action) for action in menu.actions() if _can_run(action)
                ]
        words, action = self._least_used({pair: re.sub("^(Open [^›]*)›.*", r"\1", pair[0]) for pair in found})
        return f"menu {words}", action.trigger

    def _key(self, key, modifiers=hands.PLAIN):
        held = {hands.PLAIN: "", hands.CONTROL: "Ctrl+"}.get(modifiers, "Ctrl+Shift+")
        return f"press {held}{key}", partial(hands.press_key, key, modifiers)

    def _accept(self, dialog):
        buttons = [button for box in dialog.findChildren(w.QDialogButtonBox) for button in box.buttons()]
        accepting = [button for button in buttons if button.isEnabled() and button.isDefault()]
        if not accepting:
            return None
        words, act = self._hands.work(accepting[0])
        patience_s = self._random.choice([0, _PATIENCE_S, 3 * _PATIENCE_S])
        return words, lambda: (self._wait(patience_s), act())

    def _answer(self, dialog):
        """Never by clicks, which could stray from the run's own folder."""
        title = dialog.windowTitle()
        if self._random.random() < 0.25:
            return f"cancel {title}", dialog.reject
        if dialog.acceptMode() == w.QFileDialog.AcceptMode.AcceptSave:
            suffixes = re.findall(r"\*(\.\w+)", " ".join(dialog.nameFilters())) or [""]
            path = self._exports / f"{next(self._export_numbers)}{self._random.choice(suffixes)}"
        else:
            inner = [path for study in self._studies[-4:] for path in sorted(study.glob("[!.]*/[!.]*"))]
            paths = [*self._studies, *self._others, *inner, *sorted(self._exports.glob("[!.]*"))[:10]]
            if dialog.fileMode() == w.QFileDialog.FileMode.Directory:
                path = self._random.choice([path for path in self._studies if path.is_dir()])
            else:
                path = self._random.choice([path for path in paths if path.is_file()])

        def answer():
            dialog.findChild(w.QLineEdit, "fileNameEdit").setText(str(path))
            dialog.accept()

        return f"answer {title} with {path.relative_to(Path.cwd())}", answer

    def _open_study(self):
        path = self._random.choice([*self._studies, *self._studies, *self._others[:2]])

        def drop():
            dropped = QMimeData()
            dropped.setUrls([QUrl.fromLocalFile(path)])
            self.window.dropEvent(
                QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, hands.LEFT, hands.PLAIN)
            )

        return f"drop {path.name} on the window", drop

    def _close_dock(self):
        self.window.docks.menu.aboutToShow.emit()
        if shown := [action for action in self.window.docks.menu.actions() if action.isChecked()]:
            action = self._random.choice(shown)
            return f"close the dock {action.text()}", action.trigger
        return None

    def _resize(self):
        size = self._random.choice(_SIZES)
        return f"resize to {size}", partial(self.window.resize, *size)

    def _pause(self):
        return "wait for the jobs", partial(self._wait, _PATIENCE_S)

    def _wait(self, longest_s):
        self._waits_until_s = _effort_s() + longest_s

    def _give_up_jobs(self):
        return "cancel all jobs", self.window.jobs.cancel

    def _restart(self):
        def restart():
            w.QApplication.setQuitOnLastWindowClosed(False)
            self.window.close()
            self.window.deleteLater()
            self._start(None)

        return ("close the window and start again", restart) if len(self._acting_at) == 2 else None

    def _leave(self):
        if top := w.QApplication.activePopupWidget() or w.QApplication.activeModalWidget():
            return "dismiss what is open", partial(top.done, 0) if isinstance(top, w.QDialog) else top.close

        def leave():
            self.window.close()
            self._check()
            self._has_left = True
            w.QApplication.exit()

        return "quit", leave


def _effort_s():
    """Mostly the processor's time, so that jobs get as far on a busy machine as on a quiet one."""
    return time.process_time() + time.monotonic() / 10


def _can_run(action):
    is_entry = isValid(action) and action.text() and not action.isSeparator()
    return is_entry and action.isEnabled() and action.isVisible() and action.text() != _ENDS_THE_RUN


def _hear_qt(_kind, _context, message):
    print(f"FAULT: Qt warns: {message}" if _BAD_WARNING.search(message) else f"Qt: {message}")


def main(seed, action_count):
    w.QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    qInstallMessageHandler(_hear_qt)
    # The window logs whatever it shows as an unexpected error.
    logging.basicConfig(level=logging.ERROR, format="FAULT: %(message)s", stream=sys.stdout)
    user = RandomUser(seed, action_count)
    QTimer.singleShot(0, user.step)
    w.QApplication.exec()
    print("finished")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
