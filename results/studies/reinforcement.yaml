# The bundled study of that name.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
size: 12
protocol: memory
stance: scripted
readout: likelihood
store: {base: verbatim, k: 8}
iterations: 4
variants:
  once: {evidence: once}
  every-round: {evidence: every_round}
