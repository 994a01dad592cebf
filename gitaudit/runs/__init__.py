"""The local files of a run: its lock, its events and its status."""
