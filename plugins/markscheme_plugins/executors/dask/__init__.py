"""The `dask` executor."""
