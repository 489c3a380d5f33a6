# The canonical test. Give it a model.
size: 100
