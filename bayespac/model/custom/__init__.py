"""A user's own NumPyro model."""
