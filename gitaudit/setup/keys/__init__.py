"""Makes this machine's keys, enrols them, and sets git up to use them."""
