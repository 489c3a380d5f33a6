"""Results in, estimates out."""
