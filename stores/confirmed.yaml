# Bare facts, taken from what the user and tools said. A reply of the assistant counts only once the
# user has confirmed it.
summary: facts
admit: [user, tool, confirmed]
