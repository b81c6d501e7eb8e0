"""What a plugin implements, and the data that it is handed."""
