"""The mark of an option that cleans cells."""


class Cleaning:
    """Marks an option that only changes what `parse` gives: `Annotated[bool, Cleaning()]`.

    The cache goes by parsed values, so a metric can gain such an option and keep what was cached for it.
    """
