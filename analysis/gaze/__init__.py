"""From eye rays to surface points and heat maps."""
