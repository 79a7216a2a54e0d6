import numpy as np
import pytest
from dpm_scenes import QUICK
from matplotlib.colors import to_rgb
from PySide6.QtWidgets import QFileDialog, QPushButton

from gazecast.analysis.dpm import library
from gazecast.analysis.dpm.evaluation import evaluate
from gazecast.analysis.dpm.model_file import load_model, save_model
from gazecast.viewer.plots.dpm_detections import FALSE_COLOUR, TRUE_COLOUR


@pytest.fixture
def open_keys(ui, keys, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(keys.folder))
    return lambda: ui.menu("GazeDPM", "Open data set")


def dock(ui, name):
    return ui.window.docks.widget(f"dpm-{name}")


def count(ui, canvas, colour):
    ui.wait()
    return int((np.abs(ui.pixels(canvas) - 255 * np.array(to_rgb(colour))).max(axis=2) < 25).sum())


def test_the_filters_show_at_first_start_and_can_be_saved(ui, tmp_path):
    ui.menu("GazeDPM", "Filters")
    view = dock(ui, "filters")
    assert view.model.label == "cat" and count(ui, view.canvas, "#b2182b") > 30
    view.detector.setCurrentIndex(1)
    view.kind.setCurrentText("DPM")
    assert count(ui, view.canvas, "#b2182b") == 0 and count(ui, view.canvas, "black") > 5000
    ui.will_save_as(tmp_path / "dog.npz")
    view.findChild(QPushButton).click()
    ui.wait()
    assert load_model(tmp_path / "dog.npz").description == load_model("dog-plain").description


def test_training_from_the_menu_agrees_with_the_api_and_fills_the_detections(ui, keys, key_models, open_keys):
    ui.menu("GazeDPM", "Train and evaluate")
    open_keys()
    view = dock(ui, "training")
    view.form.set_parameters(QUICK)
    view.train_button.click()
    ui.window.jobs.cancel()
    ui.wait()
    assert view.result.verdict.text() == "Cancelled."
    view.train_button.click()
    ui.wait()
    assert view.table.table.equals(evaluate(key_models, keys).table)
    assert count(ui, view.curves, "#d55e00") > 100
    view.result.tabs.setCurrentWidget(view.objective)
    assert count(ui, view.objective, "#0072b2") > 100
    assert [len(own.models) for own in library.known_detectors() if own.label == "key"] == [2]

    ui.menu("GazeDPM", "Detections")
    view = dock(ui, "detections")
    assert view.image.currentText().endswith("· key") and count(ui, view.canvas, TRUE_COLOUR) > 300
    shown = view.table.table
    assert shown.select("^.*_score$").sum_horizontal().to_numpy() == pytest.approx(shown["score"], abs=1e-4)
    view.image.setCurrentIndex(10)
    view.slider.setValue(view.slider.minimum())
    assert count(ui, view.canvas, TRUE_COLOUR) == 0 and count(ui, view.canvas, FALSE_COLOUR) > 100
    view.slider.setValue(view.slider.maximum())
    assert count(ui, view.canvas, FALSE_COLOUR) == 0 and view.table.table.is_empty()


def test_a_single_image_without_fixations(ui, keys, key_models, tmp_path, monkeypatch):
    for model in key_models:
        save_model(tmp_path / f"{model.kind}.npz", model)
    monkeypatch.setattr(
        QFileDialog, "getOpenFileNames", lambda *_, **__: [list(map(str, tmp_path.glob("*.npz")))]
    )
    ui.menu("GazeDPM", "Open model")
    answers = iter([[str(keys.samples[1].path)], [""], [str(tmp_path / "DPM.npz")], [""]])
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: next(answers))
    ui.menu("GazeDPM", "Open image")
    view = dock(ui, "detections")
    plain, gaze = view.inspection.findings
    assert len(plain.detections) and plain.outcomes is None and "needs the image's fixations" in gaze.reason
    ui.menu("GazeDPM", "Open image")
    assert "DPM.npz: it is not a JPEG" in view.notice.message and view.table.table.is_empty()


def test_from_the_open_study_to_detections(ui, small_demo):
    ui.open(small_demo.path)
    ui.menu("GazeDPM", "Detections")
    ui.menu("GazeDPM", "Train and evaluate")
    dock(ui, "training").form.set_parameters(QUICK)
    ui.menu("GazeDPM", "Train on this study")
    form = ui.dialog().form
    form.set_parameters(form.parameters.changed(object="teapot", trials=12))
    ui.accept()
    evaluation = dock(ui, "training").evaluation
    assert evaluation.label == "teapot" and evaluation.curves[1].ap > 0.5
    assert "Simulated data" in dock(ui, "training").result.caption.text()
    view = dock(ui, "detections")
    view.slider.setValue(view.slider.minimum())
    assert view.inspection.simulated and count(ui, view.canvas, TRUE_COLOUR) > 200


def test_an_experiment_from_the_menu_agrees_with_the_api(ui, open_keys, key_experiment, key_result, tmp_path):
    ui.menu("GazeDPM", "Experiments")
    open_keys()
    view = dock(ui, "experiments")
    assert "'Late integration'" in view.result.caption.text() and "'key'" in view.result.caption.text()
    ui.will_save_as(tmp_path / "own.toml")
    next(own for own in view.findChildren(QPushButton) if own.text() == "Save a copy…").click()
    (tmp_path / "own.toml").write_text(key_experiment.read_text())
    view.run_button.click()
    ui.wait()
    assert view.table.table.equals(key_result.table) and count(ui, view.gains, "#0072b2") > 300
    view.reference.setCurrentText("Mean map")
    assert view.table.table.equals(key_result.against("Mean map").table)
    view.result.tabs.setCurrentWidget(view.series)
    assert count(ui, view.series, "#0072b2") > 100
    view.form.set_parameters(view.form.parameters.changed(classes=["cat"]))
    view.run_button.click()
    ui.wait()
    assert "no box of 'cat'" in view.result.caption.text() and not view.result.tabs.isVisible()
