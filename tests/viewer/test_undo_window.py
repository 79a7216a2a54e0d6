import shutil

from PySide6.QtWidgets import QDoubleSpinBox

from gazecast.analysis.gaze.heatmap import HeatMapParameters
from gazecast.analysis.study.study import open_study


def test_the_look_and_saved_settings_are_undone_and_what_others_saved_stays(ui, small_demo, tmp_path):
    folder = shutil.copytree(small_demo.path, tmp_path / "study")
    ui.open(folder)
    undo, first = ui.action("Edit", "Undo"), ui.session.look
    assert not undo.isEnabled()
    ui.menu("View", "Add a view")
    box = ui.window.docks.widget("controls").findChild(QDoubleSpinBox, "sigma_deg")
    for value in (1.5, 2.0, 2.5):
        box.setValue(value)
    ui.menu("Edit", "Undo: Change")
    assert ui.session.look.parameters == first.parameters and len(ui.window.stage.views) == 3
    ui.menu("Edit", "Undo: Add a view")
    assert ui.session.look == first and not undo.isEnabled()
    ui.menu("Edit", "Redo")
    ui.menu("Edit", "Redo")
    assert box.value() == 2.5

    def save(sigma_deg):
        chosen = HeatMapParameters(sigma_deg=sigma_deg)
        ui.window.services.undo.save_settings("Save", lambda study: study.save_parameters(chosen))

    save(3.0)
    open_study(folder).save_settings({("title",): "Theirs"})
    ui.menu("Edit", "Undo: Save")
    assert open_study(folder).settings == small_demo.settings.changed(title="Theirs")
    save(3.0)
    open_study(folder).save_parameters(HeatMapParameters(sigma_deg=4.0))
    ui.menu("Edit", "Undo: Save")
    assert open_study(folder).resolve(HeatMapParameters).sigma_deg == 4
    assert "has been changed since" in ui.window.banner.message
    assert undo.text().startswith("Undo: Change")
    ui.open(small_demo.path)
    assert not undo.isEnabled()
