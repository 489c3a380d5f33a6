# The benchmark as published: the model writes its own replies, notes and JSON answers.
model: local:ibm-granite/granite-3.3-2b-instruct
model_options: {dtype: bfloat16}
size: 12
concurrency: 64
timeout: 3600
