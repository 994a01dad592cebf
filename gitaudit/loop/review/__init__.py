"""`gitaudit review`: finds the work, keeps the decisions on it, and carries them out."""
