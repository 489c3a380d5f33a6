"""Carrying out a plan: building its parts, scheduling jobs, and keeping to the budget."""
