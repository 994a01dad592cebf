"""Makes gitaudit's own commits: signs one, has the gate judge it, and moves the branch."""
