"""What an index hands back."""
