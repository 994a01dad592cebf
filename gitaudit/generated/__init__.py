"""Runs the generators of generated files, and updates their lock file."""
