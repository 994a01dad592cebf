"""`gitaudit explore`: a file for each screen, drawn through Textual's line API."""
