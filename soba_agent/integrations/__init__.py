"""Agent adapters, and SoBA inside other harnesses."""
