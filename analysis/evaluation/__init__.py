"""Fitting models to gaze, and ranking them."""
