# LangGraph's InMemoryStore. Every message is stored as it came, with who said it.
backend: langgraph_store
