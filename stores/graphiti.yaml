# Graphiti has the model build a graph of facts. It needs a model with a JSON mode.
backend: graphiti
extracts: true
