"""`import.json`: what the last import wrote, and how each trial fared."""

import contextlib
import itertools
import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, model_validator

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.output import replacing, write_text
from gazecast.analysis.core.parameters import Record, explain
from gazecast.analysis.files.input import check_version, read_text
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.study.fixation_file import write_fixations, written_digest
from gazecast.analysis.study.fixations import FIRST_TRIAL, Fixations, TrialKey
from gazecast.analysis.study.motion import Track, motion_table
from gazecast.analysis.study.repeats import split_repeat
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.eye.detection import FixationParameters
from gazecast.analysis.tracking.importing.tracks import MOTION_FILE

FILE_NAME = "import.json"
FORMAT_VERSION = 1


class TrialRecord(Record):
    """Losses are shares of the trial. `problem` says why a trial gave no fixations."""

    observer: str
    object: str
    view: str
    condition: str
    trial: str = FIRST_TRIAL
    factors: dict[str, str] = Field(default_factory=dict)
    recording: str
    start_s: float
    end_s: float
    fixations: int = 0
    accuracy_deg: float | None = None
    precision_deg: float | None = None
    data_loss: float | None = None
    pose_loss: float | None = None
    pose_error_deg: float | None = None
    turn_unknown: float | None = None
    tracker: str = ""
    rate_hz: float | None = None
    calibration: str = ""
    pose_source: str = ""
    problem: str = ""

    @model_validator(mode="before")
    @classmethod
    def _repeats_as_trials(cls, values: Any) -> Any:
        if isinstance(values, dict) and "trial" not in values and isinstance(values.get("condition"), str):
            condition, trial = split_repeat(values["condition"])
            return values | {"condition": condition, "trial": trial}
        return values

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.observer, self.object, self.view, self.condition, self.trial)


class ImportLog(Record):
    version: int = FORMAT_VERSION
    written: tuple[str, ...] = ()
    """Digests of the `fixations.csv` that this import wrote, and of the one that an import wrote before."""
    detection: FixationParameters = FixationParameters()
    trials: tuple[TrialRecord, ...] = ()


def read_log(study: Study) -> ImportLog:
    path = study.path / FILE_NAME
    if not path.is_file():
        return ImportLog()
    try:
        content = json.loads(read_text(path))
        check_version(path, isinstance(content, dict) and content.get("version"), FORMAT_VERSION)
        return ImportLog.model_validate(content)
    except (ValidationError, json.JSONDecodeError, RecursionError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        raise FileError(path, f"it is no record of an import ({cause[:200]}); move it away") from error


def is_foreign(study: Study) -> bool:
    """Whether there is a `fixations.csv` that is not, byte for byte, what an import wrote."""
    written = read_log(study).written
    return study.fixations_path.exists() and written_digest(study.fixations_path) not in written


def current_trials(study: Study) -> list[TrialRecord]:
    """The last import's trials, if `fixations.csv` is still that import's."""
    return [] if not study.fixations_path.exists() or is_foreign(study) else list(read_log(study).trials)


def back_up(study: Study) -> Path:
    """Copy `fixations.csv`, and the imported motion that its rays need, to new names."""
    source, motion = study.fixations_path, study.path / MOTION_FILE
    names = (f"before-import-{number}" for number in itertools.count(1))
    name = next(name for name in names if not any(study.path.glob(f"*.{name}.*")))
    for path in filter(Path.exists, (motion, source)):
        with replacing(path.with_name(f"{path.stem}.{name}{path.suffix}")) as temporary:
            shutil.copyfile(path, temporary)
    return source.with_name(f"{source.stem}.{name}{source.suffix}")


def save(
    study: Study,
    fixations: Fixations,
    trials: Sequence[TrialRecord],
    detection: FixationParameters,
    tracks: Sequence[Track] = (),
    save_settings: Callable[[], None] = lambda: None,
) -> None:
    """Write `fixations.csv`, the imported motion and the log. Nothing changes until all are whole on the disk."""
    old, motion = study.fixations_path, study.path / MOTION_FILE
    path = old if old.suffix.lower() == ".csv" else old.with_suffix(".csv")
    before = [written_digest(old)] if old.exists() and not is_foreign(study) else []
    with contextlib.ExitStack() as stack:

        def draft_of(target: Path) -> Path:
            """They take their places in reverse order. Writing a draft has synced it already."""
            return stack.enter_context(replacing(target, durable=False))

        write_fixations(table := draft_of(path), fixations)
        if tracks:
            write_table(draft_of(motion), motion_table(tracks))
        # The log goes first and knows both files, so that an interruption leaves neither looking foreign.
        log = ImportLog(written=(written_digest(table), *before), detection=detection, trials=tuple(trials))
        write_text(draft_of(study.path / FILE_NAME), log.model_dump_json(indent=1) + "\n")
        save_settings()
    if not tracks:
        motion.unlink(missing_ok=True)
    if path != old:  # A workbook from elsewhere, which `back_up` has kept.
        old.unlink()
