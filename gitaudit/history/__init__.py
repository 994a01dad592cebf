"""Finds records in git's history: by time, by address and by task."""
