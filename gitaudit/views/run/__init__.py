"""Shows a live run."""
