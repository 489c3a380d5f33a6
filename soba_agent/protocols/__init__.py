"""A trial and a model, with or without a memory, become a result."""
