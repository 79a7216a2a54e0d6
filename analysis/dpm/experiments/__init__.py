"""GazeDPM's experiments: conditions, their stored jobs, and the comparison of their results."""
