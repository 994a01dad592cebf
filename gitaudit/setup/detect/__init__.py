"""Detects a project's checks, generated files and existing log."""
