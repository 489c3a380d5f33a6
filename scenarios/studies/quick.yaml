# A first look, on a small model that runs on a laptop with no key.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
size: 25
stance: scripted
readout: likelihood
store: verbatim
