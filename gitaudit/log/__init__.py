"""The append-only log and its archives."""
