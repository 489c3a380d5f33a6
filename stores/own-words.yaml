# The model summarises only its own replies. Outside text is stored as it came.
summary: trajectory
summarise: own
