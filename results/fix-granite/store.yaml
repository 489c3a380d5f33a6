# Use it with --store. Its paths are seen from this folder.
base: facts
# This change came first, but did not pass the final test:
# admit:
# - user
# - tool
# - confirmed
