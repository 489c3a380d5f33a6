"""The search for a better summary prompt. Start with `search.py`."""
