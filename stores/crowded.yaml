# The default, in a store that already holds notes on other entities.
summary: trajectory
unrelated: 100
