"""From commits to runs and warnings."""
