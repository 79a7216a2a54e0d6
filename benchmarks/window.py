"""The window beside plain PyVista. Needs a display. Each side runs in a process of its own.

`python benchmarks/window.py scan replay` runs just these parts; without a name, all run.
"""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

SIZE = (1400, 800)


def plain_window(shape=(1, 1)):
    from PySide6.QtWidgets import QApplication, QMainWindow
    from pyvistaqt import QtInteractor

    application, window = QApplication([]), QMainWindow()
    plotter = QtInteractor(window, shape=shape, multi_samples=0)
    window.setCentralWidget(plotter)
    window.resize(*SIZE)
    window.show()
    return application, window, plotter


def our_window(path):
    from gazecast.viewer.qt.application import start
    from gazecast.viewer.state.workspace import workspace_path

    workspace_path().unlink(missing_ok=True)  # Or it would resume where the last run ended.
    application, window = start(Path(path))
    window.resize(*SIZE)
    for _ in range(2):  # The second time for the features, which load after the first picture.
        settle(application, window)
        time.sleep(0.3)
    settle(application, window)
    return application, window


def settle(application, window):
    application.processEvents()
    while not window.settled:
        application.processEvents()
        time.sleep(0.001)
    application.processEvents()


def frame_seconds(application, widget, step, duration_s=4):
    """Seconds per frame that really reached the screen."""
    frames = []
    widget.frameSwapped.connect(lambda: frames.append(time.perf_counter()))
    while len(frames) < 6 or frames[-1] - frames[2] < duration_s:
        step()
        application.processEvents()
    return (frames[-1] - frames[2]) / (len(frames) - 3)


def start_plain():
    application, _window, plotter = plain_window()
    plotter.frameSwapped.connect(finish_start)
    application.exec()


def start_ours():
    """The real command, stopped at the first frame that shows the maps."""
    from gazecast.cli.app import main
    from gazecast.viewer.qt.stage import Stage

    show_content = Stage.show_content

    def shown(stage):
        show_content(stage)
        stage.plotter.frameSwapped.connect(finish_start)

    Stage.show_content = shown
    main([])


def finish_start():
    print(time.time() - float(sys.argv[-1]), flush=True)
    os._exit(0)


def drag_plain(path):
    import pyvista

    application, _window, plotter = plain_window((1, 2))
    mesh = pyvista.read(next(Path(path).glob("meshes/*")))
    for column in (0, 1):
        plotter.subplot(0, column)
        plotter.add_mesh(mesh, scalars=mesh.points[:, column], smooth_shading=True)
    plotter.link_views()
    print(frame_seconds(application, plotter, lambda: (plotter.camera.Azimuth(1), plotter.update())))


def scan_plain(path, width_px, height_px):
    """In the room that our views have. The heat tints the texture, which is quicker than a second, translucent mesh."""
    import numpy as np
    import pyvista
    import trimesh

    application, window, plotter = plain_window((1, 2))
    window.resize(int(width_px), int(height_px))
    scan = trimesh.load_mesh(next(Path(path).glob("meshes/*")), process=False)
    mesh = pyvista.PolyData.from_regular_faces(np.array(scan.vertices), np.array(scan.faces))
    mesh.active_texture_coordinates = np.array(scan.visual.uv)
    texture = pyvista.Texture(np.array(scan.visual.material.baseColorTexture))
    for column in (0, 1):
        plotter.subplot(0, column)
        plotter.add_mesh(mesh, scalars=mesh.points[:, column], texture=texture, smooth_shading=True)
    plotter.link_views()
    plotter.view_xy()
    print(frame_seconds(application, plotter, lambda: (plotter.camera.Azimuth(1), plotter.update())))


def dragging(application, window):
    """Presses the button in the first view, and returns a function that moves the mouse on."""
    from PySide6.QtCore import QEvent, QPointF, Qt
    from PySide6.QtGui import QMouseEvent

    plotter, left, position = window.stage.plotter, Qt.MouseButton.LeftButton, QPointF(100, 300)

    def send(kind=QEvent.Type.MouseMove):
        position.setX(position.x() + 2)
        application.sendEvent(
            plotter, QMouseEvent(kind, position, position, left, left, Qt.KeyboardModifier.NoModifier)
        )

    send(QEvent.Type.MouseButtonPress)
    return send


def drag_ours(path):
    application, window = our_window(path)
    seconds = frame_seconds(application, window.stage.plotter, dragging(application, window))
    views = window.stage.rectangles
    print(seconds, sum(view.width() for view in views), views[0].height())
    window.close()


def stall_ours(path, earlier):
    """The longest that the window stands still, from opening a study on, through all that changes the views."""
    from PySide6.QtCore import QTimer

    application, window = our_window(earlier)
    session, beats, heart = window.session, [], QTimer(interval=2)

    def turn():
        move = dragging(application, window)
        for _ in range(10):
            move()
            application.processEvents()

    def zoom():
        window.stage.keep_moving()
        session.camera = session.camera.zoomed(3)

    def restyle():
        session.look = session.look.changed(appearance=session.look.appearance.changed(opacity_percent=60))

    steps = {
        "opening": lambda: window.opener.open(Path(path)),
        "turning": turn,
        "a filter": lambda: session.select(observer=("p01", "p02")),
        "opacity": restyle,
        "resizing": lambda: window.resize(SIZE[0] - 40, SIZE[1]),
        "zooming": zoom,
    }
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()
    stalls = {}
    for name, step in steps.items():
        beats[:] = [time.perf_counter()]
        step()
        for _ in range(3):
            settle(application, window)
        beats.append(time.perf_counter())
        stalls[name] = max(after - before for before, after in itertools.pairwise(beats))
    print(", ".join(f"{name} {1000 * stall:.0f} ms" for name, stall in stalls.items()), file=sys.stderr)
    print(max(stalls.values()))
    window.close()


def replay_ours(path):
    application, window = our_window(path)
    next(
        action for command, action in window.commands.actions.items() if command.title == "Timeline"
    ).trigger()
    player = window.docks.widget("timeline")
    player.loop.setChecked(True)
    player.seek(0.0)
    settle(application, window)
    player.toggle()
    print(frame_seconds(application, window.stage.plotter, lambda: time.sleep(0.0005), 6))
    window.close()


def replay_plain(path):
    """The same two views: the heat updated in place, and each observer's actors made once and moved."""
    import numpy as np
    import pyvista

    from gazecast.analysis.study.study import open_study
    from gazecast.viewer.state.content import prepare
    from gazecast.viewer.state.look import Look

    application, window, plotter = plain_window((1, 2))
    window.resize(980, 420)  # The room that our docks leave to the views.
    study = open_study(path)
    content = prepare(study, study.objects[0], Look.first(study))
    rays, points = content.gaze.fixations, np.nan_to_num(content.gaze.points.point)
    mesh = pyvista.PolyData.from_regular_faces(
        np.array(content.surface.mesh.vertices), np.array(content.surface.mesh.triangles)
    )
    mesh.point_data["heat"], mesh.point_data["Normals"] = (
        np.zeros(mesh.n_points),
        content.surface.mesh.normals,
    )
    trials = [
        (rows, pyvista.Cone(resolution=16), pyvista.Line(), pyvista.PolyData([[0.0, 0, 0]]))
        for rows in rays.trials()
    ]
    for column, surface in enumerate((mesh, mesh.copy())):
        plotter.subplot(0, column)
        plotter.add_mesh(surface, scalars="heat", clim=(0, 3))
        for rows, cone, line, dot in trials:
            plotter.add_mesh(
                pyvista.Sphere(radius=12, center=rays.eye[rows[0]], theta_resolution=16, phi_resolution=14)
            )
            for shape, style in ((cone, {"opacity": 0.1}), (line, {}), (dot, {"point_size": 10})):
                plotter.add_mesh(shape, **style)
        plotter.camera_position = content.home.orbited(20, 14).position, content.home.target, content.home.up
    started = time.perf_counter()

    def step():
        now_s = (time.perf_counter() - started) % 5
        for rows, cone, line, dot in trials:
            row = rows[max(np.searchsorted(rays.onset_s[rows], now_s) - 1, 0)]
            eye, point = rays.eye[row], points[row]
            cone.points = pyvista.Cone(
                center=(eye + point) / 2, direction=eye - point, height=700, radius=10, resolution=16
            ).points
            line.points, dot.points = np.array([eye, point]), point[None]
            mesh["heat"] += 0.01 * np.exp(-((mesh.points - point) ** 2).sum(axis=1) / 200)
        plotter.update()

    print(frame_seconds(application, plotter, step))


def filter_ours(path):
    """The median time from a change of filter until the new heat map is on screen."""
    application, window = our_window(path)
    shown, times = [], []
    window.stage.plotter.frameSwapped.connect(lambda: shown.append(window.session.content))
    for step in range(15):
        started = time.perf_counter()
        window.session.select(observer=tuple(f"p{n:02}" for n in range(1 + step, 17 + step)))
        while not shown or shown[-1].look != window.session.look:
            application.processEvents()
            time.sleep(0.0005)
        times.append(time.perf_counter() - started)
        settle(application, window)
    print(sorted(times)[len(times) // 2])
    window.close()


def fifty_studies(folder):
    """Megabytes gained from the tenth study to the fiftieth, each opened with a test run on it."""
    import gc

    import psutil
    from PySide6.QtCore import QEvent

    from gazecast.analysis.stats.analysis import entry_named
    from gazecast.viewer.qt.statistics.docks import runner_for

    studies, sizes = sorted(Path(folder).iterdir()), []
    application, window = our_window(studies[0])
    for path in studies:
        window.opener.open(path)
        settle(application, window)
        runner = runner_for(window.services, entry_named("consistency"))
        runner.run(runner.first_parameters())
        for _ in range(2):
            settle(application, window)
        application.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # A running event loop would.
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    print(max(sizes[40:]) - max(sizes[:10]))
    window.close()


def memory(folder):
    import shutil

    import inputs

    first = inputs.study(folder / "fifty" / "00", 2, 50_000).path
    for number in range(1, 50):
        with (shutil.copytree(first, first.with_name(f"{number:02}")) / "study.toml").open("a") as settings:
            settings.write(f"\n[parameters.heatmap]\nsigma_deg = {1 + number / 100}\n")
    print(f"Memory gained from the 10th study to the 50th: {measured(fifty_studies, first.parent):.0f} MB")


def measures(function, *arguments):
    command = [sys.executable, __file__, function.__name__, *map(str, arguments), str(time.time())]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()


def measured(function, *arguments):
    return float(measures(function, *arguments)[0])


def start_up(_):
    from timing import report

    measured(start_ours)
    runs = [(measured(start_ours), measured(start_plain)) for _ in range(5)]
    ours, plain = map(min, zip(*runs, strict=True))
    report(f"Start to first picture: {ours / plain:.2f} of a bare window's time", ours, plain, "at most 1.5")


def drag(folder):
    import inputs
    from timing import report

    large = inputs.study(folder / "large", 1, 1_000_000, 6).path
    ours, plain = measured(drag_ours, large), measured(drag_plain, large)
    report(f"Dragging a million vertices: {1 / ours:.0f} against {1 / plain:.1f} frames/s", ours, plain, "8×")


def scan(folder):
    from scan import scan_study
    from timing import report

    path = scan_study(folder / "scan", 500_000)
    seconds, *size = measures(drag_ours, path)
    ours, plain = float(seconds), measured(scan_plain, path, *size)
    work = f"Turning a scan of 500,000 vertices: {1 / ours:.0f} against {1 / plain:.1f} frames/s"
    report(work, ours, plain, "25 frames/s and 5×")


def replay(folder):
    import inputs
    from timing import report

    medium = inputs.study(folder / "medium", 1, 100_000).path
    ours, plain = measured(replay_ours, medium), measured(replay_plain, medium)
    report(
        f"Replay of 30 observers: {1 / ours:.0f} against {1 / plain:.1f} frames/s", ours, plain, "30 frames/s"
    )
    report(
        "From a change of filter to the new heat map on screen", measured(filter_ours, medium), target="0.1 s"
    )


def stalls(folder):
    import inputs
    from scan import scan_study
    from timing import report

    earlier = inputs.study(folder / "earlier", 1, 5000, 3).path
    usual, large = inputs.study(folder / "usual", 1, 50_000).path, scan_study(folder / "tenfold", 500_000)
    report("Longest stall, 50,000 vertices", measured(stall_ours, usual, earlier), target="0.1 s")
    report("Longest stall, a scan of 500,000 vertices", measured(stall_ours, large, earlier), target="0.25 s")


PARTS = {part.__name__: part for part in (start_up, drag, scan, replay, stalls, memory)}


def main(names):
    from timing import scratch

    with scratch() as folder:
        for name in names or PARTS:
            PARTS[name](folder)


if __name__ == "__main__":
    if set(sys.argv[1:]) <= PARTS.keys():
        main(sys.argv[1:])
    else:  # One side of a part, with its arguments and the time at which it was started.
        globals()[sys.argv[1]](*sys.argv[2:-1])
