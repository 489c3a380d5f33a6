# A first look at the graded experiment, on a small model that runs on a laptop with no key.
# The size is the most that two cores finish in seven minutes.
experiment: graded
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
size: 7
stance: planted
readout: likelihood
store: verbatim
