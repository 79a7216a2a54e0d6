"""The GazeDPM menu and docks."""
