"""What an event's label or a table's cell says about the object that is shown."""

import difflib
import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.study.ids import folded, spelled_as
from gazecast.analysis.study.study import Study

_APART = r"[\s._:/,;-]+"
_EDGE = r"(start|begin|onset|on|show|end|stop|offset|off|hide)"
_ENDING = ("end", "stop", "offset", "off", "hide")
_COMMON_VIEWS = ("front", "back", "left", "right", "top", "bottom", "side")
_SLIP_SIMILARITY = 0.75


class Reading(NamedTuple):
    shown: str = ""
    view: str = ""
    ends: bool = False


@dataclass(frozen=True)
class Vocabulary:
    """The names that a study gives a meaning."""

    objects: tuple[str, ...]
    scenes: dict[str, tuple[str, ...]]
    views: tuple[str, ...] = ()

    @staticmethod
    def of(study: Study) -> "Vocabulary":
        views = [*(rule.view for rule in study.settings.placements), *set(study.recorded.view.tolist())]
        return Vocabulary(tuple(study.objects), study.scenes, tuple(filter(None, views)))

    @property
    def names(self) -> list[str]:
        return [*self.objects, *self.scenes]

    def named(self, text: str) -> str:
        """The mesh or scene that is meant, whatever the letter case, and also by its file's name."""
        if name := spelled_as(text, self.names):
            return name
        text = unicodedata.normalize("NFKC", text).rstrip(".")
        stem, _, suffix = re.split(r"[/\\]", text)[-1].rpartition(".")
        is_file = f".{suffix.lower()}" in MESH_SUFFIXES
        return spelled_as(stem if is_file else text, self.names, loose=True) or ""

    def read(self, label: str, *, any_view: bool = True) -> Reading:
        """A label such as 'owl', 'owl front', 'owl.start' or 'trial end'.

        In 'cat_big', and without `any_view` also in 'cat big', the rest is a view only if it is known as one.
        """
        text, ends = unicodedata.normalize("NFC", label).strip(), False
        if name := self.named(text):
            return Reading(name)
        text = re.sub(rf"(?i)^(trial|stimulus){_APART}", "", text)
        if edge := re.search(rf"(?i)(?:^|{_APART}){_EDGE}$", text) or re.match(rf"(?i){_EDGE}{_APART}", text):
            text, ends = text[: edge.start()] + text[edge.end() :], edge[1].lower() in _ENDING
        if name := self.named(text):
            return Reading(name, "", ends)
        for name in sorted(self.names, key=len, reverse=True):
            if parts := re.fullmatch(rf"(?i){re.escape(name)}({_APART})(.+)", text):
                is_one_word = parts[1] in ("_", "-", ".")
                if (any_view and not is_one_word) or spelled_as(parts[2], {*self.views, *_COMMON_VIEWS}):
                    return Reading(name, parts[2], ends)
        return Reading(ends=ends and text.lower() in ("", "trial"))

    def resembles_a_name(self, label: str) -> bool:
        """Whether a label that names nothing was probably meant to."""
        names, text = [folded(name) for name in self.names], folded(label)
        if re.fullmatch(rf"{_EDGE}|trial", text):
            return False
        is_extended = any(re.match(rf"{re.escape(name)}{_APART}", text) for name in names)
        return is_extended or bool(difflib.get_close_matches(text, names, 1, _SLIP_SIMILARITY))
