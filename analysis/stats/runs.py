"""Which analyses were run on a study, so that its report can hold them.

The list is the user's, not the study's: running an analysis changes nothing in the study's folder.
"""

import contextlib
import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from gazecast.analysis.core import cache
from gazecast.analysis.core.catalogue import CATALOGUE
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.core.output import write_text
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.stats.analysis import Result
from gazecast.analysis.study.study import Study

NOT_REPEATED = ("fit",)
"""These write into the study, so their result is kept, and they are never run again unasked."""


class Run(Record):
    version: Literal[1] = 1
    analysis: str
    """The name of its command."""
    time: datetime.datetime
    parameters: dict[str, Any]
    finding: str = ""
    table: dict[str, list[Any]] = Field(default_factory=dict)
    """By column. Only those that are `NOT_REPEATED` have a finding and a table."""


def remember_run(study: Study, result: Result) -> None:
    """Note that an analysis gave this result. Each run has a file of its own, so processes never compete."""
    if not result.computed:
        return
    name = next(entry.name for entry in CATALOGUE if entry.section == result.parameters.section)
    parameters = result.parameters.model_dump(mode="json", exclude_unset=True)
    run = Run(analysis=name, time=datetime.datetime.now().astimezone(), parameters=parameters)
    if name in NOT_REPEATED:
        run = run.changed(finding=result.finding, table=result.table.fill_nan(None).to_dict(as_series=False))
    path = _folder_of(study) / f"{name}-{cache.digest(result.parameters.model_dump_json())}.json"
    with contextlib.suppress(FileError):  # A full disk must not cost the result.
        write_text(path, run.model_dump_json())


def runs_of(study: Study) -> list[Run]:
    """Each analysis once for each set of parameters that it was run with, the latest first."""
    runs = []
    for path in _folder_of(study).glob("[!.]*.json"):
        with contextlib.suppress(OSError, ValidationError):  # Damaged, or of a later version.
            runs.append(Run.model_validate_json(path.read_bytes()))
    known = {entry.name for entry in CATALOGUE}
    return sorted((run for run in runs if run.analysis in known), key=lambda run: run.time, reverse=True)


def _folder_of(study: Study) -> Path:
    return user_folder() / "runs" / cache.digest(str(study.path.resolve()))
