"""The migration from storage format 1. No other code knows its shapes.

A folder is migrated as it is read, line by line, and its files stay as they are. A run that is
resumed adds lines of today's format after the old ones.
"""
