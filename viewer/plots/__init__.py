"""Matplotlib drawing without Qt, for the docks and the exports alike."""
