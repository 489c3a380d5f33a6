# The canonical test, at a size that finds an asymmetry of about ten points. Give it a model.
size: 400
