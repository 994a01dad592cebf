"""The commands. This file stays empty of imports, so that a hook never loads click."""
