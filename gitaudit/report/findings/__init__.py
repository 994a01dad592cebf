"""Finds what needs the reader's attention. A healthy night must yield nothing."""
