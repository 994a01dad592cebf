"""One reader for each task format."""
