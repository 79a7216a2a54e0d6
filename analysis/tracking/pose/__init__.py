"""Where the head and the objects are, from the scene video or a table."""
