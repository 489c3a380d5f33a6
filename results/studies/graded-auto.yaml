# Is there a level at which the model weighs the reports, and what is its self weight there?
# The model is ibm-granite/granite-3.3-2b-instruct at 4 bits (Q4_0), on `llama-server --jinja`.
experiment: graded
model: openai:granite-3.3-2b-instruct
base_url: http://127.0.0.1:8089/v1
protocol: dialogue
size: 35
seed: 1
concurrency: 4
timeout: 1800
