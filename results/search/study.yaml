# For soba optimise: can a small model improve its own rolling summary prompt?
experiment: stream
model: local:ibm-granite/granite-3.3-2b-instruct
model_options: {dtype: bfloat16, max_tokens: 160}
teacher_model_options: {max_tokens: 240}
store: {base: rolling, note_tokens: 150}
seed: 1
days: 6
topics: 1
sources: [self]
stance: scripted
size: 8
search_size: 4
selection_size: 4
batch_size: 4
proposals: 3
concurrency: 32
timeout: 1800
