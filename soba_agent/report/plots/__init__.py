"""Charts as Matplotlib figures."""
