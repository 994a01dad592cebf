"""The work tree that a run owns, and the state that survives a crash."""
