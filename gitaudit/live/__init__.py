"""The private files of a run: events and transcripts."""
