"""Finds what needs the reader. A healthy night must raise nothing."""
