# LangMem has the model add and rewrite notes. It needs a model that calls tools.
backend: langmem
extracts: true
options: {enable_deletes: false}
