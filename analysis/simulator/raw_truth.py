"""An imported simulated study, compared with what was planted in its recordings."""

import numpy as np
import polars as pl

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.files.tables import read_table
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.study import Study


def recovery(study: Study) -> pl.DataFrame:
    """For each planted fixation, the tracker's `error_deg` and the import's `recovered_deg`.

    The latter is the angle at the true eye between the planted point and the point on the surface that the
    import leads to. Where the ray misses the object, it is the ray's own angle to the planted point.
    It is null where no fixation overlaps the planted one.
    """
    planted, found, landed = read_table(study.path / "planted.csv"), study.fixations, map_fixations(study)
    surface, direct = landed.select("x", "y", "z").to_numpy(), (landed["hit"] == "direct").to_numpy()
    ids = zip(*(planted.texts(name) for name in ("observer", "object", "view")), strict=True)
    values = planted.numbers("onset_s", "duration_s", "x", "y", "z", "eye_x", "eye_y", "eye_z")
    errors = np.full(len(planted), np.nan)
    for row, (observer, name, view) in enumerate(ids):
        (onset_s, duration_s), point, eye = np.split(values[row], [2, 5])
        own = (found.observer == observer) & (found.object == name) & (found.view == view)
        ends_s = np.minimum(found.onset_s + found.duration_s, onset_s + duration_s)
        overlap_s = own * (ends_s - np.maximum(found.onset_s, onset_s))
        if overlap_s[best := int(overlap_s.argmax())] <= 0:
            continue
        if direct[best]:
            reached = study.settings.placement(name, view).to_world(surface[best])
            errors[row] = angle_deg(reached - eye, point - eye)
        else:
            errors[row] = angle_deg(found.direction[best], point - found.eye[best])
    return pl.DataFrame({"error_deg": planted.numbers("error_deg"), "recovered_deg": errors}).fill_nan(None)
