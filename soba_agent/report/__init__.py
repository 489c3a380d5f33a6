"""Figures and transcripts, shown: terminal, HTML, Markdown, plots and flat rows."""
