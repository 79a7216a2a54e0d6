"""The science: arrays in, results out. `gazecast.analysis.api` gathers the public names."""
