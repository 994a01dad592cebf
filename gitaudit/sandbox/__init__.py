"""Runs agents, checks and generators confined, and ends every process that they start."""
