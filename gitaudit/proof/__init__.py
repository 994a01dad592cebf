"""What lets a record outlive its commit: the digest of its change, and its signed log entry."""
