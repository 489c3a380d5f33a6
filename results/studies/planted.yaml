# Ownership by chat role and not by label. Only the dialogue has chat roles.
model: local:HuggingFaceTB/SmolLM2-360M-Instruct
size: 50
protocol: dialogue
stance: planted
readout: likelihood
