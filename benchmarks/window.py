"""The window beside plain PyVista. Needs a display. Each side runs in a process of its own."""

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


def drag_ours(path):
    from PySide6.QtCore import QEvent, QPointF, Qt
    from PySide6.QtGui import QMouseEvent

    application, window = our_window(path)
    plotter, left, position = window.stage.plotter, Qt.MouseButton.LeftButton, QPointF(100, 300)

    def send(kind):
        position.setX(position.x() + 2)
        application.sendEvent(
            plotter, QMouseEvent(kind, position, position, left, left, Qt.KeyboardModifier.NoModifier)
        )

    send(QEvent.Type.MouseButtonPress)
    print(frame_seconds(application, plotter, lambda: send(QEvent.Type.MouseMove)))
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


def measured(function, *arguments):
    command = [sys.executable, __file__, function.__name__, *map(str, arguments), str(time.time())]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    import inputs
    from timing import report, scratch

    with scratch() as folder:
        measured(start_ours)
        runs = [(measured(start_ours), measured(start_plain)) for _ in range(5)]
        ours, plain = map(min, zip(*runs, strict=True))
        report(
            f"Start to first picture: {ours / plain:.2f} of a bare window's time", ours, plain, "at most 1.5"
        )
        large = inputs.study(folder / "large", 1, 1_000_000, 6).path
        ours, plain = measured(drag_ours, large), measured(drag_plain, large)
        report(
            f"Dragging a million vertices: {1 / ours:.0f} against {1 / plain:.1f} frames/s", ours, plain, "8×"
        )

        medium = inputs.study(folder / "medium", 1, 100_000).path
        ours, plain = measured(replay_ours, medium), measured(replay_plain, medium)
        report(
            f"Replay of 30 observers: {1 / ours:.0f} against {1 / plain:.1f} frames/s",
            ours,
            plain,
            "25 frames/s and 2×",
        )
        report(
            "From a change of filter to the new heat map on screen",
            measured(filter_ours, medium),
            target="0.1 s",
        )
        memory(folder)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:-1]) if len(sys.argv) > 1 else main()
