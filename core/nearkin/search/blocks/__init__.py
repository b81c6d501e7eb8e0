"""The tuned path for plain columns: a tree of blocks, searched by compiled kernels.

A plain field takes one of two forms: a scaled difference, or a code with a lookup row for each query.
"""
