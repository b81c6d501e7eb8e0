"""What long work needs from the machine, whatever it computes."""
