# Only the facts are kept, without who said them, when, or how reliably.
summary: facts
