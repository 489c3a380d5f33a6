"""The built-in store, on Chroma."""
