"""Follows the logs that agents keep of their sessions, for what their streams leave out."""
