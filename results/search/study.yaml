# For soba optimise: can a small model improve its own rolling summary prompt?
experiment: stream
model: local:ibm-granite/granite-3.3-2b-instruct
model_options: {dtype: bfloat16, max_tokens: 160}
teacher_model_options: {max_tokens: 240}
store: {base: rolling, note_tokens: 150}
days: 3
topics: 1
sources: [self]
stance: scripted
size: 16
search_size: 8
selection_size: 8
batch_size: 4
proposals: 4
concurrency: 32
timeout: 1800
