"""The study, its files, its cache and the simulator."""
