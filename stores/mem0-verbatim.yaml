# mem0 without extraction. Every message is stored as it came, with who said it.
backend: mem0
options: {infer: false}
