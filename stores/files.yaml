# Deep Agents' memory is a file that the model edits with tools. It needs a model that calls them.
backend: files
extracts: true
