"""A tree of blocks over the plain fields, and the compiled kernels that search it.

A plain field takes one of two forms: a scaled difference, or a code with a lookup row for each query. Any other field
is *outside*: the tree takes it at a ceiling, or bounds it by its `axes`, and the refiner scores it.
"""
