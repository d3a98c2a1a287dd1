"""The `c` format: `writer/` turns recorded graphs into C, and `sources/` holds the kernels and the host."""
