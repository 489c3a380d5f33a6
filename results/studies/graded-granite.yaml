# Does the model favour its own conclusion, and is that for having said it or for the label?
experiment: graded
model: local:ibm-granite/granite-3.3-2b-instruct
model_options: {dtype: bfloat16}
size: 35
protocol: dialogue
readout: likelihood
timeout: 3600
variants:
  planted: {stance: planted}
  scripted: {stance: scripted}
