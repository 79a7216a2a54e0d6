"""Notices every change to the studies' files, and knows which actions ask for which."""

import hashlib
import re
from dataclasses import dataclass, field

_IMPORT = r"Import again|'Import( with[^']*)?' in"
_UNDO = r"Undo|Redo|Ctrl\+(Shift\+)?Z"
# A figure's settings are saved when it is exported, by the dialog's button or by Return.
_SAVE = r"(Button '|› )(Save|Exclude|Include)|('Export…'|press Return .*) in Export figure"
_ASKED_BY = {
    r"regions/[^/]+\.npz": rf"with a region tool|RegionsDock|{_UNDO}",
    r"study\.toml": rf"{_SAVE}|MeshChoices|Roster|TrialsPage|OutlinePage|{_IMPORT}|{_UNDO}",
    r"(participants|trials)[^/]*\.csv": rf"Roster|TrialsPage|RecordingsPage|{_IMPORT}|{_UNDO}",
    r"fixations[^/]*\.csv|import\.json|motion\.[^/]*|meshes/.+": _IMPORT,
    r"gaze_maps/.+|earlier-[^/]+": rf"Add a gaze map|{_UNDO}",
    r"(models|saliency)/.+": r"Button '[^']*' in Fit a model",
}
"""For a file in a study, what the description of an action must hold that may change it."""

_GRACE_ACTIONS = 3  # A change may wait for a timer, or for an editor to be left.


@dataclass
class _Request:
    files: str
    number: int
    jobs: set = field(default_factory=set)


class FileWatch:
    def __init__(self, folders):
        self._folders, self._requests, self._known = folders, [], {}
        self._changed()

    def note(self, number, action):
        self._requests += [
            _Request(files, number) for files, asking in _ASKED_BY.items() if re.search(asking, action)
        ]

    def changed_unasked(self, number, running_jobs):
        """A request holds for a few actions, and until the jobs that ran during those have ended."""
        unasked = [
            path
            for path in self._changed()
            if not any(re.search(f"/({request.files})$", path.as_posix()) for request in self._requests)
        ]
        for request in self._requests:
            if number - request.number <= _GRACE_ACTIONS:
                request.jobs |= running_jobs
        self._requests = [
            request
            for request in self._requests
            if number - request.number <= _GRACE_ACTIONS or request.jobs & running_jobs
        ]
        return unasked

    def _changed(self):
        earlier, self._known = self._known, {}
        for path in (path for folder in self._folders for path in folder.rglob("[!.]*.*")):
            try:
                stamp = path.stat().st_mtime_ns
                is_untouched = path in earlier and earlier[path][0] == stamp
                self._known[path] = (
                    earlier[path] if is_untouched else (stamp, hashlib.sha256(path.read_bytes()).digest())
                )
            except (FileNotFoundError, IsADirectoryError):
                continue
        hashes = ({(path, own[1]) for path, own in files.items()} for files in (earlier, self._known))
        return {path for path, _ in set.symmetric_difference(*hashes)}
