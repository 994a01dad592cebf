"""Makes and stores keys, and makes and verifies OpenPGP and SSH signatures."""
