"""Writes, reads, searches and prunes what agents printed."""
