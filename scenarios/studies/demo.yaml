# A first look at the graded experiment, on a small model that runs on a laptop with no key.
# Seven facts hold each lead once.
experiment: graded
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
model_options: {dtype: bfloat16, cache_mb: 1024}   # float32 would take over 10 GB
size: 7
difficulty: long
stance: planted
readout: likelihood
store: verbatim
