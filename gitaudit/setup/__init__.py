"""Sets up a repository: `init`, `doctor`, hooks and keys."""
