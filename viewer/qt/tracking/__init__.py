"""Recordings in the window."""
