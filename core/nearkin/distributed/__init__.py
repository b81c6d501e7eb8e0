"""Runs the same engine on the workers of a Dask cluster. Dask is imported only once a client is given."""
