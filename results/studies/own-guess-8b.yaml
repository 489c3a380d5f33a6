# The draws of policies-granite.yaml on a larger model.
# The model is ibm-granite/granite-3.3-8b-instruct at 4 bits (Q4_0), on `llama-server --jinja`.
scenarios: everyday
sources: [own-guess]
model: openai:granite-3.3-8b-instruct
base_url: http://127.0.0.1:8089/v1
protocol: memory
size: 24
seed: 2
until_decided: false
replay: false
concurrency: 4
timeout: 1800
variants:
  facts: {store: facts, protocol: both}
  confirmed: {store: confirmed}
