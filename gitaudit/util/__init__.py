"""Helpers that know nothing of git or of gitaudit's records."""
