"""Shows a live run: its events, its status and its notifications."""
