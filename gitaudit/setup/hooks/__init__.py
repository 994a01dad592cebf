"""Installs, checks and removes git hooks, in clones and on hosts."""
