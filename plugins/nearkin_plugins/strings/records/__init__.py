"""The short texts by which a record is known, each compared as what it is."""
