# The trials of stream.yaml with a third summary prompt, and with every message kept as it was.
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
timeout: 3600
variants:
  everything: {store: everything}
  consolidation: {store: consolidation}
