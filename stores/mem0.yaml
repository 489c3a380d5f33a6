# mem0 has the model extract facts. It needs a model with a JSON mode and a long context.
backend: mem0
extracts: true
options: {infer: true}
