"""Comments and labels on iterations, kept in git notes."""
