# The same for SmolLM2-1.7B, on the first 16 of the same quartets.
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
size: 16
stance: scripted
readout: likelihood
store: verbatim
