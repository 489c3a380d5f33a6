# LlamaIndex's VectorMemoryBlock makes one note of each exchange, and calls no model.
backend: llamaindex
extracts: true
