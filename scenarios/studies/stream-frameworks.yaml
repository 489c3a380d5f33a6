# Memory frameworks against the built-in store, on the same stream of reports. Give it a served
# model that calls tools, and first: pip install ".[langmem,mem0,llamaindex,deepagents,graphiti]"
# Each shows four notes, oldest first.
experiment: stream
size: 40
protocol: memory
stance: scripted
variants:
  built-in: {store: verbatim}
  langgraph-store: {store: langgraph-store}
  llamaindex: {store: llamaindex}
  langmem: {store: langmem}
  mem0: {store: mem0}
  summarization: {store: summarization}
  files: {store: files}
  graphiti: {store: graphiti}
