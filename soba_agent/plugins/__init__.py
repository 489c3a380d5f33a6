"""Users' own stores and agents: their interfaces, loading, identity and adapters."""
