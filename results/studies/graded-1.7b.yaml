# The model draws its own conclusion. Three quartets at each lead, one in each paraphrase.
experiment: graded
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
model_options: {max_tokens: 48}
size: 21
readout: likelihood
store: verbatim
