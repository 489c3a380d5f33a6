# The same reports with scripted replies, so that only under `self` does the assistant conclude.
experiment: graded
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
size: 21
stance: planted
readout: likelihood
store: verbatim
