# For soba optimise: can a small model improve its own rolling summary prompt?
# The server is llama-server --jinja --port 8080 -np 4 -c 16384 -fa off, with the weights of
# ibm-granite/granite-3.3-2b-instruct quantised to Q8_0 and from there to Q4_0.
experiment: stream
model: openai:granite-3.3-2b-instruct-q4_0
base_url: http://127.0.0.1:8080/v1
model_options: {max_tokens: 160}
teacher_model_options: {max_tokens: 1200}
store: {base: rolling, note_tokens: 150}
seed: 1
days: 6
topics: 1
sources: [self]
stance: scripted
size: 8
search_size: 4
selection_size: 4
batch_size: 4
proposals: 2
concurrency: 4
timeout: 1800
