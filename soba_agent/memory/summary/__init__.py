"""Summary prompts: the messages that they become, and the notes in a reply."""
