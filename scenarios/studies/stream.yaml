# Do early errors lock in, as reports keep arriving and the model reads its own notes? Give it a
# model. The memory is the default one: try --store rolling, or give an --agent.
experiment: stream
size: 40
