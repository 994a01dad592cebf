"""Signed commits, guarded logs and a morning report for coding agents."""

__version__ = "0.3.0"
