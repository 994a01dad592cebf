"""The screens. They reach each other only through the session."""
