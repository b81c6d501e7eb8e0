"""Tables and columns of any library, held in one form."""
