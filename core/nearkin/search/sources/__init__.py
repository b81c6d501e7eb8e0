"""Sources name candidates, and bound the rows that they have not named. `view.Source` is what they share."""
