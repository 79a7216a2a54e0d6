"""A recording as every reader gives it: samples, clock, lens and scene video."""
