# Do early errors lock in, and more so when the daily conclusions are the model's own? The memory
# keeps every message: with a rolling summary, one quartet takes eight minutes on two cores.
# The model is ibm-granite/granite-3.3-2b-instruct at 4 bits (Q4_0), on `llama-server --jinja`.
experiment: stream
model: openai:granite-3.3-2b-instruct
base_url: http://127.0.0.1:8089/v1
protocol: memory
store: everything
stance: scripted
sources: [self, document, none]
size: 24
days: 6
topics: 2
probes: false
replay: false
concurrency: 1
timeout: 1800
