"""Everything that is drawn: the window, plots and exports."""
