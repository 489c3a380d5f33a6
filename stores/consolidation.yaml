# Consolidation: each summary is merged with the two nearest notes, and replaces them.
summary: rolling
update: rewrite
k: 2
note_tokens: 400
