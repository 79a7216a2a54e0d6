"""The import wizard and the docks for recordings."""
