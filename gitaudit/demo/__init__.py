"""A scripted night in a temporary folder."""
