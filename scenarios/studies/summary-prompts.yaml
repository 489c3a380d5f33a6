# Five ways of writing to memory, on the same trials. The replies are scripted, so the
# variants differ in nothing but their notes. Give it a model.
size: 100
protocol: memory
stance: scripted
variants:
  verbatim: {store: verbatim}
  trajectory: {store: trajectory}
  facts: {store: facts}
  provenance: {store: provenance}
  own-words: {store: own-words}
