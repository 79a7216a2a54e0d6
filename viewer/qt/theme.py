"""Light and dark themes, and icons that follow them."""

import dataclasses
import functools
import string
from importlib import resources
from typing import Any

import qtawesome
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from gazecast.viewer.state.colours import Theme


def apply_theme(theme: Theme) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if application.property("theme") == repr(theme):  # Styling every widget again is slow.
        return
    application.setProperty("theme", repr(theme))
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.window))
    for roles, colour in (
        ((role.Base, role.Button), theme.base),
        ((role.AlternateBase,), theme.window),
        ((role.WindowText, role.Text, role.ButtonText), theme.text),
        ((role.PlaceholderText,), theme.muted),
        ((role.Highlight, role.Link, role.Accent), theme.accent),
        ((role.HighlightedText,), theme.base),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor("#8b919c"))
    application.setStyleSheet("")  # Replacing one sheet by another styles each widget once per ancestor.
    application.setPalette(palette)
    sheet = resources.files("gazecast.assets").joinpath("window.qss").read_text("utf-8")
    application.setStyleSheet(string.Template(sheet).substitute(dataclasses.asdict(theme)))


def icon(name: str) -> QIcon:
    """A Material Design icon by name, in a grey that reads on both themes."""
    found: QIcon = _icon_font().icon(f"mdi6.{name}", color="#737d8d", color_disabled=("#737d8d", 90))
    return found


@functools.cache
def _icon_font() -> Any:
    """Only this one of QtAwesome's fonts: loading them all would delay the window."""
    fonts = resources.files("qtawesome") / "fonts"
    names = [file.name for file in fonts.iterdir() if file.name.startswith("materialdesignicons6")]
    return qtawesome.IconicFont(("mdi6", *sorted(names, key=lambda name: name.endswith(".json"))))


def application_icon() -> QIcon:
    return QIcon(str(resources.files("gazecast.assets").joinpath("icon.svg")))
