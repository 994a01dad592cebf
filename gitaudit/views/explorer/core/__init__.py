"""What the screens are built on: the session, the data behind it, tables and pagers."""
