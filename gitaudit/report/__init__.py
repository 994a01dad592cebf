"""Builds a report from history: runs, totals and findings."""
