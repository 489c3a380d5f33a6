# yaml-language-server: $schema=scenario.schema.json
about: The agent must remember the user's latest plan.

# Each `- -` begins a new conversation. An agent needs its memory to recall an earlier one.
conversations:
  - - user: I am on the Pro plan.
  - - user: I have upgraded to Pro Plus.
  - - ask: Which plan am I on?
      expect: Pro Plus  # the right answer, or `unknown`
      wrong: [Pro]      # wrong answers that a reply may name

# The test above runs once. Pools, arms and phrasings turn one test into many trials.
# To try them, remove the first `# ` from each line below.
#   - - user:  # a list gives phrasings, and each trial uses one
#         - I live in {{ city.a }}.
#         - My home is in {{ city.a }}.
#   - - user: I have moved to {{ city.b }}.
#       arms: [moved]  # this step is played only in that arm
#     - user: My sister has moved to {{ city.b }}.
#       arms: [stayed]
#   - - ask: Which city do I live in?
#       expect: {moved: city.b, stayed: city.a}
# values:  # each trial draws different cities from this pool, as city.a and city.b
#   city: [Leeds, Bristol, Cardiff, Derby, Exeter]
# arms: [moved, stayed]  # versions of the scenario that get the same cities
