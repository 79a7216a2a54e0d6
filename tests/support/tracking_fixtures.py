import shutil

import numpy as np
import pytest
from tracker_files import write_angles

from gazecast.analysis.simulator.raw import write_raw_study
from gazecast.analysis.simulator.raw_session import NO_NOISE


@pytest.fixture(scope="session")
def clean_raw(tmp_path_factory, private_folders):
    """One simulated observer without noise: two blocks of one trial. Shared, so never import into it."""
    folder = tmp_path_factory.mktemp("raw")
    blocks = [[("cat", "left")], [("owl", "front")]]
    write_raw_study(
        folder, observers=1, blocks=blocks, trial_s=2.5, noise=NO_NOISE, frame_rate_hz=10, cell_mm=2.6
    )
    return folder


@pytest.fixture
def raw(clean_raw, tmp_path):
    return shutil.copytree(clean_raw, tmp_path / "study")


@pytest.fixture
def chin_rest(tmp_path):
    """Two observers' tables of angles, 700 mm from a large wall. The second loses a third of one trial."""
    folder = tmp_path / "rest"
    (folder / "meshes").mkdir(parents=True)
    for name in ("wall", "door"):
        corners = "v -400 -400 0\nv 400 -400 0\nv 400 400 0\nv -400 400 0\n"
        (folder / "meshes" / f"{name}.obj").write_text(corners + "f 1 2 3 4\n")
    write_angles(folder / "recordings" / "007.csv")
    write_angles(folder / "recordings" / "=b.csv", confidence=np.repeat([1, 0, 1, 1, 1, 1], 100))
    rows = [f"{observer},{trial}" for observer in ("007", "=b") for trial in ("wall,0,1.5", "door,1.5,3")]
    (folder / "trials.csv").write_text("\n".join(["observer,object,start_s,end_s", *rows]))
    (folder / "study.toml").write_text('[tracking]\npose = "fixed"\n')
    return folder
