"""Turns a spec into a chat model, and calls it with care. Nothing here knows a trial."""
