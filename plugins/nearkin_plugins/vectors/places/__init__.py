"""Places on the globe, which are compared as vectors from its centre."""
