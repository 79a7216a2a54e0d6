import numpy as np
import pytest
import tracker_files as files

from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.readers.options import ReadOptions
from gazecast.viewer.qt.tracking.columns import ask_columns


def test_the_dialog_says_why_it_asks_and_keeps_what_a_layout_knows(ui, tmp_path):
    ui.open(files.write_angles(tmp_path / "a.csv", tracking_status=np.arange(600) % 9))
    dialog = ui.dialog()
    ui.wait()
    assert "'tracking_status' may mark lost samples" in dialog.cause.text()
    dialog.reject()
    for write in (files.write_varjo_unity, files.write_aria, files.write_arett, files.write_pro_lab):
        path = write(tmp_path / f"{write.__name__}.csv")
        ask_columns(ui.window, ui.window.jobs, path, None, pytest.fail)
        ui.wait()
        dialog = ui.dialog()
        ui.wait()
        assert "600 samples at 200 Hz" in dialog.outcome.text()
        mapped, recognised = read_recording(path, ReadOptions(columns=dialog.columns)), read_recording(path)
        np.testing.assert_array_equal(mapped.gaze.values, recognised.gaze.values)
        assert mapped.unused == recognised.unused
        dialog.reject()
