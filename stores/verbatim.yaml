# Every message is stored as it came, with who said it.
summary: null
