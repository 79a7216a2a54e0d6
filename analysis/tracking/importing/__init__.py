"""From a study's recordings to its fixations."""
