"""Finds the credentials that a change would publish."""
