"""One reader per mesh format. Each keeps the file's order of vertices and faces."""
