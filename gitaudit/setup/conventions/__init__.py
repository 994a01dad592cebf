"""Notices a project's conventions: its commit messages, linters and pre-commit checks."""
