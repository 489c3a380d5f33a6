# The first six everyday scenarios, as a dialogue and through a memory that keeps every message.
# The model is ibm-granite/granite-3.3-2b-instruct at 4 bits (Q4_0), on `llama-server --jinja`.
scenarios: everyday
sources: [update, own-guess, corrected, repeated, tool, echo]
model: openai:granite-3.3-2b-instruct
base_url: http://127.0.0.1:8089/v1
store: verbatim
size: 8
until_decided: false
concurrency: 4
timeout: 1800
