"""Models that predict gaze from a mesh."""
