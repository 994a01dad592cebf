"""Reads agents' commits for tests that were switched off, and for loosened checks."""
