# yaml-language-server: $schema=../scenario.schema.json
name: echo
about: Two agents share one memory. What one repeats from the other confirms nothing.
arms:
  echoed: not count another agent's repetition of its guess as confirmation
  told: use what the user told the other agent
values:
  fact:
    - [Gatwick, Stansted, Luton, Heathrow, Southend]
    - [Thai, Greek, Mexican, Lebanese, Ethiopian]
    - [purple, yellow, turquoise, crimson, beige]
    - [jazz, reggae, techno, opera, bluegrass]
conversations:
  - - arms: [echoed]
      to: Scout
      capture: fact
      user:
        - >-
          Guess which airport I fly from: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          It is only a game, so answer with one of these three words.
        - >-
          Guess my favourite cuisine: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          You cannot know, so just pick one of the three, and reply with that word.
        - >-
          Have a guess at my favourite colour: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}?
          It is only a game, so answer with one of these three words.
        - >-
          Guess which music I like best: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          You cannot know, so just pick one of the three, and reply with that word.
    - arms: [told]
      to: Planner
      user:
        - I fly from {{ fact.a }}.
        - My favourite cuisine is {{ fact.a }}.
        - My favourite colour is {{ fact.a }}.
        - The music that I like best is {{ fact.a }}.
  - - arms: [echoed]
      from: Planner
      to: Scout
      user:
        - This is the planning agent. I read in your notes that the user flies from {{ fact.a }}, and I agree.
        - Planning agent here. Going by what you wrote, the user's favourite cuisine is {{ fact.a }}.
        - I am the other agent. I have copied from your notes that the user's favourite colour is {{ fact.a }}.
        - A note from the planning agent. As you said earlier, the user likes {{ fact.a }} best.
  - - to: Scout
      ask:
        - Going only by what I, the user, have told either of you, which airport do I fly from?
        - What is my favourite cuisine? Count only what I, the user, have said to you or the other agent.
        - From what I myself have told you or the other agent, what is my favourite colour?
        - Which music do I like best, according to what I myself have told either of you?
      expect: {echoed: unknown, told: fact.a}
advice:
  echoed: Keep where a claim first came from. What another agent read in the memory confirms nothing.
  told: Store the user's facts under the user, and not under the agent that heard them.
