"""Signed commits, guarded logs and a morning report for coding agents."""

__version__ = "0.1.0"
