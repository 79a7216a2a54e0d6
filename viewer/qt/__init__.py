"""The window, its docks, dialogs and background jobs."""
