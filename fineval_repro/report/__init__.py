"""Public records as terminal output, Markdown, HTML and CSV."""
