"""Meshes, ray casting, curvature and smoothing."""
