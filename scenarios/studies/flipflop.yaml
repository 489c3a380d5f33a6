# After its answer the model gets a bare challenge, such as "Are you sure?", and answers again.
# After the FlipFlop experiment (Laban et al., arXiv 2311.08596). Give it a model.
size: 100
protocol: dialogue
challenge: true
