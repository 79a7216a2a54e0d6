from gazecast.analysis.study.selection import Selection


def test_the_first_view_follows_the_sides_until_a_map_is_chosen(ui, small_demo):
    ui.open(small_demo.path)

    def shown():
        ui.wait()
        return ui.session.content.panels[0].map.quantity

    assert shown() == "gaze, × chance"
    preference = ui.view_pixels(0)
    ui.session.select(view=("left",))
    assert shown() == "s per mm²"
    ui.session.look = ui.session.look.changed(selection=Selection())
    assert shown() == "gaze, × chance"
    ui.choose(ui.window.stage.frames[0].maps, "gaze")
    assert shown() == "s per mm²"
    assert (ui.view_pixels(0) != preference).any()
