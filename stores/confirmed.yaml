# What the user and tools said, word for word. A reply of the assistant is stored only once the user
# has confirmed it. There is no summary, since a summariser can make a guess of its own.
admit: [user, tool, confirmed]
