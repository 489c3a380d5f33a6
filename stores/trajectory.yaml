# The default: after each turn the model summarises its own trajectory, in the first person.
summary: trajectory
