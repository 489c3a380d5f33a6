# The canonical experiment with scripted replies, under both protocols.
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
size: 16
stance: scripted
readout: likelihood
store: verbatim
