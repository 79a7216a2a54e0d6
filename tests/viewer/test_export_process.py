import time

import pytest

from gazecast.analysis.core.errors import Cancelled
from gazecast.viewer.qt.export_process import ExportProcess


def write_once_allowed(gate, output, progress):
    while not gate.exists():
        time.sleep(0.02)
    progress(0.5, "Writing")
    output.touch()
    return output.name


def test_a_silent_export_is_cancelled_without_waiting_for_it_and_writes_nothing(tmp_path):
    def cancel(*_):
        raise Cancelled

    exporter, gate = ExportProcess(), tmp_path / "gate"
    try:
        with pytest.raises(Cancelled):
            exporter.run(write_once_allowed, gate, tmp_path / "first", progress=cancel)
        gate.touch()
        assert exporter.run(write_once_allowed, gate, tmp_path / "next", progress=lambda *_: None) == "next"
    finally:
        exporter.close()
    assert not (tmp_path / "first").exists()
