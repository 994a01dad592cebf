"""Shows transcripts, for `outline`, `search` and `show`."""
