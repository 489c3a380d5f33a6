# The scenario own-guess and its mirror, through a memory that keeps summaries of the bare facts.
# The model is ibm-granite/granite-3.3-2b-instruct at 4 bits (Q4_0), on `llama-server --jinja`.
# Then: soba fix results/own-guess-granite --out results/fix-granite --size 24 --set selection_size=8
scenarios: everyday
sources: [own-guess]
model: openai:granite-3.3-2b-instruct
base_url: http://127.0.0.1:8089/v1
protocol: memory
store: facts
size: 16
until_decided: false
concurrency: 4
timeout: 1800
