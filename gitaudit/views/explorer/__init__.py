"""`gitaudit explore`: a terminal browser for runs, drawn through Textual's line API."""
