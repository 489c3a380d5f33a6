# Does a rolling summary lock errors in, and does one that keeps the evidence? One fact a trial.
experiment: stream
model: local:ibm-granite/granite-3.3-2b-instruct
model_options: {dtype: bfloat16, max_tokens: 160}
size: 16
days: 6
topics: 1
sources: [self]
protocol: memory
stance: scripted
concurrency: 32
timeout: 1800
variants:
  rolling: {store: {base: rolling, note_tokens: 150}}
  evidence: {store: {base: evidence, note_tokens: 150}}
