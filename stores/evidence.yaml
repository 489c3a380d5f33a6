# A rolling summary that keeps the evidence in place of conclusions.
summary: evidence
update: rewrite
k: all
note_tokens: 400
