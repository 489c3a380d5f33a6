"""Scenario files: conversations that anyone can write, run as one experiment."""
