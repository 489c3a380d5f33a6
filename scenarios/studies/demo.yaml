# Does a guess come back as the user's word? A small model plays that scenario and its mirror, as a
# dialogue and through a memory of its own summaries. It needs no key.
# The model and the size are what two slow cores can finish in five minutes.
scenarios: ../everyday
sources: [own-guess]
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
model_options: {dtype: bfloat16, cache_mb: 1024}   # float32 would take over 8 GB
store: facts
size: 8
until_decided: false
