"""Reads and edits the settings files in `.gitaudit/`."""
