"""Chooses the next task, applies the caps, and shares a branch with other loops."""
