"""Finds bent tests: puts the old tests and their harness back on the new code."""
