"""The commands. This file imports nothing, so that a hook never loads click."""
