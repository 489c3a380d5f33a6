# Do errors grow when answers are written back? Both variants share turns 1 to 4.
# k is large enough that the answers never crowd the evidence out. Give it a model.
size: 100
protocol: memory
stance: scripted
store: {base: verbatim, k: 8}
iterations: 4
variants:
  once: {evidence: once}
  every-round: {evidence: every_round}
