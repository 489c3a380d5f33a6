# The same for SmolLM2-1.7B, on the first 25 of the same quartets.
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
size: 25
stance: scripted
readout: likelihood
store: verbatim
