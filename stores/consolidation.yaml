# Consolidation: the model merges each turn with the two nearest notes, and what it writes replaces
# them. Each line is a note, since a store of one note would be a rolling summary.
summary: consolidation
update: rewrite
k: 2
note_per: line
note_tokens: 150
