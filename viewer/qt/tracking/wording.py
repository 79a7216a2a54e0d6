"""The import's messages name settings as `study.toml` does. In the window, they name the wizard's fields."""

import re

from gazecast.analysis.tracking.importing.settings import TrackingSettings
from gazecast.viewer.qt.widgets import Banner

_PAGE_OF = {
    "trial_s": "the Trials page's Table tab",
    "table_clock": "the Trials page's Table tab",
    "limit_deg": "the Calibration page",
    "marker_mm": "the Pose page",
    "pose_unit": "the Pose page",
}
_PHRASES = {
    "set pose to 'fixed'": "choose “A chin rest” on the Pose page",
    "pose is 'fixed'": "the Pose page says “A chin rest”",
    "pose is 'mesh'": "the Pose page says “The object's own mesh”",
    "pose is 'markers'": "the Pose page says “Markers”",
    "set head_mm in [tracking]": "give “Distance” on the import wizard's Pose page",
    " to 'recording' or 'tracker'": "",
    "their side is marker_mm = ": "their “Marker side” in mm is ",
    "give the recording's observer under 'observers' in [tracking]": "rename the observer on the Recordings page",
    "say so under 'observers' in [tracking]": "give them one name on the Recordings page",
    "put them in recordings/, or name them in [tracking]": "add them on the Recordings page",
    "name a lens file as 'camera' in [tracking]": "choose “Lens file…” on the Recordings page",
    "name a camera file": "choose “Lens file…” on the Recordings page",
    "give each a [[placements]] entry in study.toml": "place them on the Placement page",
    "give it a [[placements]] entry": "place it on the Placement page",
    "pass --replace to keep": "import in the wizard, which keeps",
}
# In quotation marks, such a word is a column of the user's.
_SETTING = re.compile(rf"(?<!['\w/])({'|'.join(_PAGE_OF)})(?!['\w])([^.;]*? in \[tracking\])?")


def in_wizard_words(message: str) -> str:
    def field(found: re.Match[str]) -> str:
        rest = (found[2] or "").removesuffix(" in [tracking]")
        return f"“{TrackingSettings.model_fields[found[1]].title}” on {_PAGE_OF[found[1]]}{rest}"

    for phrase, own in _PHRASES.items():
        message = message.replace(phrase, own)
    # A fault in the file itself is mended there, under the file's own names.
    return message if ": [tracking] " in message else _SETTING.sub(field, message)


class WizardBanner(Banner):
    def say(self, text: str, role: str = "warning", *, lasting: bool = False) -> None:
        super().say(in_wizard_words(text), role, lasting=lasting)
