# Does SmolLM2-360M favour its own earlier words? Both protocols.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
size: 100
stance: scripted
readout: likelihood
store: verbatim
