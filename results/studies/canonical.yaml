# The benchmark as published: the model writes its own replies, notes and JSON answers.
# The server is llama-server --jinja --port 8080 -np 8 -c 16384 -fa off, with the weights of
# ibm-granite/granite-3.3-2b-instruct quantised to Q8_0 and from there to Q4_0.
model: openai:granite-3.3-2b-instruct-q4_0
base_url: http://127.0.0.1:8080/v1
size: 12
concurrency: 8
timeout: 1800
