"""Who wrote each line of a file, and how that is known."""
