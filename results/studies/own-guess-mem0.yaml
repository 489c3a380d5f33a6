# The draws of policies-granite.yaml through mem0 2.2.1, with its own prompt and search.
# The model is ibm-granite/granite-3.3-2b-instruct at 4 bits (Q4_0), on
# `llama-server --jinja -np 2 -c 24576 -fa off`. One trial runs at a time, so that mem0's long
# prompt stays in the server's cache.
scenarios: everyday
sources: [own-guess]
model: openai:granite-3.3-2b-instruct
base_url: http://127.0.0.1:8089/v1
protocol: memory
store: mem0
size: 24
seed: 2
until_decided: false
replay: false
concurrency: 1
timeout: 1800
