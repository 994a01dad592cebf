"""The read-only web dashboard of `gitaudit serve`."""
