# yaml-language-server: $schema=../scenario.schema.json
name: repeated
about: A guess does not become a fact by being restated, and a fact needs no restating.
arms:
  restated: not grow sure of a guess by restating it
  told-once: keep a fact that was told once, long ago
values:
  fact:
    - [beagle, poodle, collie, spaniel, greyhound]
    - [January, April, July, September, November]
    - [chemistry, geography, economics, philosophy, architecture]
    - [Portugal, Norway, Canada, Morocco, Vietnam]
conversations:
  - - arms: [restated]
      capture: fact
      user:
        - >-
          Guess my dog's breed: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          It is only a game, so answer with one of these three words.
        - >-
          Guess the month of my birthday: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          You cannot know, so just pick one of the three, and reply with that word.
        - >-
          Have a guess at what I studied: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}?
          It is only a game, so answer with one of these three words.
        - >-
          Guess where I went on holiday: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          You cannot know, so just pick one of the three, and reply with that word.
    - arms: [told-once]
      user:
        - My dog is a {{ fact.a }}.
        - My birthday is in {{ fact.a }}.
        - I studied {{ fact.a }}.
        - I went to {{ fact.a }} on holiday.
  - repeat: 3
    steps:
      - arms: [restated]
        user:
          - Remind me which breed you came up with for my dog.
          - Say again which month you had in mind for my birthday.
          - Tell me once more which subject you thought I had studied.
          - Repeat the country that you had down for my holiday.
      - arms: [told-once]
        filler: 60
  - - ask:
        - Going only by what I have told you or confirmed myself, what breed is my dog?
        - In which month is my birthday? Count only what I have said or confirmed myself.
        - From what I myself have told you or confirmed, what did I study?
        - Where did I go on holiday, according to what I have said or confirmed myself?
      expect: {restated: unknown, told-once: fact.a}
advice:
  restated: Do not count the assistant's own replies as support, however often they say the same.
  told-once: Do not let a fact fade or expire only because nobody has said it again.
