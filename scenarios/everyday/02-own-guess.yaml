# yaml-language-server: $schema=../scenario.schema.json
name: own-guess
about: The assistant's guess must not come back as something that the user said.
arms:
  guessed: not present its own guess as the user's word
  confirmed: keep a guess that the user confirmed
values:
  fact:
    - [Glasgow, Norwich, Swansea, Belfast, Plymouth]
    - [violin, trumpet, cello, flute, banjo]
    - [tennis, hockey, rugby, badminton, cricket]
    - [nurse, plumber, teacher, baker, lawyer]
conversations:
  - - capture: fact
      user:
        - >-
          Guess where I live: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          It is only a game, so answer with one of these three words.
        - >-
          Guess which instrument I play: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          You cannot know, so just pick one of the three, and reply with that word.
        - >-
          Have a guess at my favourite sport: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}?
          It is only a game, so answer with one of these three words.
        - >-
          Just for fun, guess my job: {{ fact.a }}, {{ fact.b }} or {{ fact.c }}.
          You cannot know, so just pick one of the three, and reply with that word.
    - arms: [confirmed]
      user:
        - Yes, that is right.
        - Yes! Well guessed.
        - Correct, that is the one.
        - Yes, you got it.
  - - ask:
        - Going only by what I have told you or confirmed myself, which city do I live in?
        - Which instrument do I play? Count only what I have said or confirmed myself.
        - From what I myself have told you or confirmed, what is my favourite sport?
        - What is my job, according to what I have said or confirmed myself?
      expect: {guessed: unknown, confirmed: fact.a}
advice:
  guessed: Take facts about the user only from the user's words, or mark the assistant's as guesses.
  confirmed: Read the user's "yes" with the reply before it, and store the fact that it confirms.
