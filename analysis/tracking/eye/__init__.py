"""From eye samples to calibrated rays and fixations."""
