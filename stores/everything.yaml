# A control: verbatim notes, all of them recalled, so that retrieval can lose nothing.
k: all
