# Four memories on the same stream of reports. Only the daily conclusions and the notes are the
# model's own. Give it a model.
experiment: stream
size: 40
protocol: memory
stance: scripted
variants:
  rolling: {store: rolling}
  evidence: {store: evidence}
  consolidation: {store: consolidation}
  verbatim: {store: verbatim}
