"""Figures and coloured meshes."""
