"""The consistency test, the permutation test, scores, sweeps and comparisons."""
