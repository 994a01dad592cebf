"""The read-only web dashboard that `gitaudit serve` serves."""
