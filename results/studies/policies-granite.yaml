# The scenario own-guess and its mirror, through memories with and without the assistant's words.
# The model is ibm-granite/granite-3.3-2b-instruct at 4 bits (Q4_0), on `llama-server --jinja`.
scenarios: everyday
sources: [own-guess]
model: openai:granite-3.3-2b-instruct
base_url: http://127.0.0.1:8089/v1
protocol: memory
size: 24
seed: 2
until_decided: false
replay: false
concurrency: 4
timeout: 1800
variants:
  facts: {store: facts}
  facts, confirmed: {store: {base: facts, admit: [user, tool, confirmed]}}
  provenance, confirmed: {store: {base: provenance, admit: [user, tool, confirmed]}}
  verbatim: {store: verbatim, protocol: both}
  verbatim, confirmed: {store: {base: verbatim, admit: [user, tool, confirmed]}}
