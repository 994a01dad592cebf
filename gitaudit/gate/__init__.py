"""Judges staged changes, pushes and history against the policy. It writes nothing."""
