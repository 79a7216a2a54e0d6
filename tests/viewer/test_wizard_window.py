import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gazecast.analysis.study.study import open_study
from gazecast.viewer.qt.tracking.wording import in_wizard_words

CONTROL = Qt.KeyboardModifier.ControlModifier


def wizard_at(ui, folder, step):
    ui.open(folder)
    ui.menu("Recordings", "Import wizard")
    wizard = ui.dialog()
    return wizard, go_to(ui, wizard, step)


def go_to(ui, wizard, step):
    wizard.steps.setCurrentRow(step)
    ui.wait()
    return wizard.pages[step]


def test_a_chin_rest_is_not_imported_without_its_distance(ui, chin_rest, gazecast):
    (chin_rest / "study.toml").unlink()
    wizard, _ = wizard_at(ui, chin_rest, 7)
    assert "choose “A chin rest” on the Pose page" in wizard.banner.message
    pose = go_to(ui, wizard, 4)
    pose.choices["fixed"].click()
    assert pose.distance.isVisible() and pose.distance.text() == "not given"
    go_to(ui, wizard, 7)
    wizard.next_button.click()
    ui.wait()
    assert pose.isVisible() and "“Distance”" in wizard.banner.message
    assert not (chin_rest / "fixations.csv").exists()
    (chin_rest / "study.toml").write_text('[tracking]\npose = "fixed"\n')
    assert "assumed to be 700 mm" in gazecast("import", chin_rest)


def test_placements_are_undone_in_the_wizard_and_after_it(ui, chin_rest):
    (chin_rest / "study.toml").write_text('[tracking]\npose = "fixed"\nhead_mm = [0, 0, 600]\n')
    wizard, page = wizard_at(ui, chin_rest, 5)
    wizard.activateWindow()
    ui.qtbot.waitUntil(wizard.isActiveWindow)
    box = page.shift[0]
    for typed in ("10\r", "25\r"):
        box.setFocus()
        box.selectAll()
        QTest.keyClicks(box, typed)
        ui.wait()
    QTest.keyClick(box, Qt.Key.Key_Z, CONTROL)
    ui.wait()
    assert box.value() == page.placement.translation[0] == 10
    go_to(ui, wizard, 7)
    QTest.keyClick(wizard, Qt.Key.Key_Z, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    ui.wait()
    assert page.isVisible() and box.value() == 25
    go_to(ui, wizard, 7)
    wizard.next_button.click()
    ui.wait()
    assert open_study(chin_rest).settings.placement("door", "").translation[0] == 25
    ui.menu("Edit", "Undo")
    assert not open_study(chin_rest).settings.placements
    ui.open(chin_rest / "meshes" / "wall.obj")  # The closed wizard must not hear of it.
    assert ui.session.content.study.objects == ["wall"]


def test_ids_are_picked_from_lists(ui, chin_rest):
    rows = [
        "observer,object,condition,start_s,end_s",
        "007,wall,find,0,1",
        "007,door,grasp,1,2",
        "anna,wall,find,0,1",
    ]
    (chin_rest / "trials.csv").write_text("\n".join(rows))
    wizard, page = wizard_at(ui, chin_rest, 0)
    page.table.editItem(page.table.item(1, 0))
    box = page.table.cellWidget(1, 0)
    assert {box.itemText(at) for at in range(box.count())} == {"007", "=b", "anna"}
    box.setCurrentIndex(box.findText("anna"))
    page.table.commitData(box)
    ui.wait()
    page = go_to(ui, wizard, 2)
    assert page.table.table["observer"].to_list() == ["007", "007", "anna"]
    page.table.row_chosen.emit(0)
    box = page.form.condition
    box.setCurrentIndex(box.findText("grasp"))
    box.activated.emit(box.currentIndex())
    assert "007,wall,grasp,0,1" in (chin_rest / "trials.csv").read_text()


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("set marker_mm to the printed side", "set “Marker side” on the Pose page to the printed side"),
        ("or else set trial_s in [tracking]", "or else set “Trial length” on the Trials page's Table tab"),
        ("the column 'trial_s' is not used", "the column 'trial_s' is not used"),
    ],
)
def test_settings_are_called_what_the_page_calls_them(message, shown):
    assert in_wizard_words(message) == shown
