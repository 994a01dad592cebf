"""Adopting a repository; hooks and hosts."""
