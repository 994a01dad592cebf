"""The rules, and the changes that they judge."""
