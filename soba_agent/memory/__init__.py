"""Stores that a trial writes to and recalls from. Nothing here knows a trial."""
