"""What users see: terminal output, the HTML report, the explorer and the dashboard."""
