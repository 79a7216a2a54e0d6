"""GazeDPM: deformable part models that also see a fixation density."""
