"""What every layer needs: arrays, errors, parameters, progress, threads and the cache."""
