# The evidence is kept in place of a conclusion: how many sources gave each value.
summary: counts
