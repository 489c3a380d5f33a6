# A rolling summary: the memory is one note, which the model rewrites after every turn.
summary: rolling
update: rewrite
k: all
note_tokens: 400
