"""What "alike" means: fields, weights and a combiner, as objects and as plain data."""
