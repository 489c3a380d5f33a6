# The trials of stream.yaml through mem0. It needs a JSON mode, so the notes are written by the same
# model, quantised to Q8_0 and from there to Q4_0. The server is
#   llama-server --jinja --port 8080 -np 1 -c 16384 -fa on
#     --spec-type ngram-simple --spec-ngram-simple-size-n 4 --spec-ngram-simple-size-m 7 --spec-draft-n-max 7
# For the committed run, its attention and Q4_0 kernels were replaced by quicker AVX-512 ones. They
# round differently, by about as much as the stock server's `-fa on` and `-fa off` do. With the stock
# server on a CPU, use `-fa off -ctk q8_0`: its flash attention is slow with a prompt of 9,000 tokens.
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
concurrency: 1
timeout: 3600
variants:
  mem0: {store: mem0}
