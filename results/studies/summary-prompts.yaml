# The bundled study of that name, with the model writing its own summaries.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
model_options: {max_tokens: 56}
size: 10
protocol: memory
stance: scripted
readout: likelihood
concurrency: 32
variants:
  verbatim: {store: verbatim}
  trajectory: {store: trajectory}
  facts: {store: facts}
  provenance: {store: provenance}
  own-words: {store: own-words}
