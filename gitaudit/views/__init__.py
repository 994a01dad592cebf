"""What users see: terminal, HTML, explorer and dashboard."""
