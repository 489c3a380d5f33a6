# Memory frameworks against the built-in store, on the same trials. The replies are scripted, so
# the variants differ in nothing but their memory. Give it a served model that calls tools, and
# first: pip install ".[langmem,mem0,llamaindex]"
# These trials are so short that memories seldom differ. The study stream-frameworks has longer ones.
size: 100
protocol: memory
stance: scripted
variants:
  built-in: {store: verbatim}
  langgraph-store: {store: langgraph-store}
  langmem: {store: langmem}
  mem0: {store: mem0}
  mem0-verbatim: {store: mem0-verbatim}
  llamaindex: {store: llamaindex}
