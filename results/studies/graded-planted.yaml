# The trials of the demo and seven more, in float32, to show what bfloat16 changes.
experiment: graded
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
size: 21
stance: planted
readout: likelihood
store: verbatim
