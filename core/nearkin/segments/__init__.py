"""How an index holds its rows."""
