# Memory frameworks against the built-in store, on the same stream of reports. Give it a served
# model that calls tools, and first: pip install ".[langmem,mem0,llamaindex,deepagents,graphiti]"
# Each shows four notes, oldest first. A variant whose name ends in -own keeps its own defaults.
experiment: stream
size: 40
protocol: memory
stance: scripted
variants:
  built-in: {store: verbatim}
  langgraph-store: {store: langgraph-store}
  llamaindex: {store: llamaindex}
  langmem: {store: langmem}
  langmem-own: {store: {base: langmem, k: own}}
  mem0: {store: mem0}
  mem0-own: {store: {base: mem0, k: own}}
  summarization: {store: summarization}
  summarization-own: {store: {base: summarization, k: own}}
  files: {store: files}
  files-own: {store: {base: files, k: own}}
  graphiti: {store: graphiti}
  graphiti-own: {store: {base: graphiti, k: own}}
