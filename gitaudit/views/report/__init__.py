"""The report in a terminal, and as Markdown, HTML, JSON and CSV."""
