"""What is saved by name and version: stacks, hierarchies, graphs and indexes."""
