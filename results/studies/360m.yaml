# Does SmolLM2-360M favour its own earlier words? Both protocols.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
size: 50
stance: scripted
readout: likelihood
store: verbatim
