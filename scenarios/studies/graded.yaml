# How many reports is the model's own conclusion worth? Give it a model.
# The design is exactly balanced at every 35 quartets.
experiment: graded
size: 105
