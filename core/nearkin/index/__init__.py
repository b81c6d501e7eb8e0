"""What users hold: a stack that can be fitted, and the indexes that it gives."""
