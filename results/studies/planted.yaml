# Ownership by chat role and not by label. Only the dialogue has chat roles.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
size: 25
protocol: dialogue
stance: planted
readout: likelihood
