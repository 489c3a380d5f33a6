# The trials of stream.yaml through mem0. It needs a JSON mode, so the notes are written by the
# same model in 4 bits, served with: llama-server -m granite-q4_0.gguf --jinja -np 1 -c 16384
experiment: stream
model: local:ibm-granite/granite-3.3-2b-instruct
model_options: {dtype: bfloat16, max_tokens: 160}
summary_model: openai:granite-3.3-2b-instruct-q4_0
summary_base_url: http://127.0.0.1:8080/v1
size: 16
days: 6
topics: 1
sources: [self]
protocol: memory
stance: scripted
store: mem0
concurrency: 1
timeout: 3600
