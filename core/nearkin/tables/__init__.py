"""Takes in tables of any library, and hands them back."""
