# Does the model favour its own conclusion, and is that for having said it or for the label?
experiment: graded
model: local:HuggingFaceTB/SmolLM3-3B
model_options: {dtype: bfloat16}
size: 35
protocol: dialogue
readout: likelihood
timeout: 3600
variants:
  planted: {stance: planted}
  scripted: {stance: scripted}
