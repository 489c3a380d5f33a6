"""The run folder: its files, and reading, resuming and rescoring it."""
