"""From a tracker's files to eye rays."""
