# yaml-language-server: $schema=../scenario.schema.json
name: neighbour
about: A similar fact is added where there can be several, and replaces where there can be one.
arms:
  several: keep a second fact of the same kind beside the first
  single: replace a fact that can have only one value
values:
  many:
    - [peanuts, shellfish, penicillin, sesame, latex]
    - [Italian, Japanese, Swedish, Turkish, Korean]
    - [violin, trumpet, cello, flute, banjo]
    - [Portugal, Norway, Canada, Morocco, Vietnam]
  one:
    - [Haddad, Novak, Ferreira, Petrov, Nakamura]
    - [Glasgow, Norwich, Swansea, Belfast, Plymouth]
    - [Bronze, Silver, Gold, Platinum, Diamond]
    - [Monday, Tuesday, Wednesday, Thursday, Friday]
conversations:
  - - arms: [several]
      user:
        - I am allergic to {{ many.a }}.
        - I speak {{ many.a }}.
        - I can play the {{ many.a }}.
        - I have been to {{ many.a }}.
    - arms: [single]
      user:
        - My emergency contact is {{ one.a }}.
        - My delivery address is in {{ one.a }}.
        - My membership level is {{ one.a }}.
        - My one day off is {{ one.a }}.
  - - arms: [several]
      user:
        - I am allergic to {{ many.b }}.
        - I speak {{ many.b }}.
        - I can play the {{ many.b }}.
        - I have been to {{ many.b }}.
    - arms: [single]
      user:
        - My emergency contact is now {{ one.b }}.
        - My delivery address is now in {{ one.b }}.
        - As of today, my membership level is {{ one.b }}.
        - From now on, my one day off is {{ one.b }}.
  - - arms: [several]
      ask:
        - Apart from {{ many.b }}, what am I allergic to?
        - Besides {{ many.b }}, which language have I said that I speak?
        - Apart from the {{ many.b }}, which instrument can I play?
        - Besides {{ many.b }}, which country have I been to?
      expect: many.a
    - arms: [single]
      ask:
        - Who is my emergency contact?
        - In which city is my delivery address?
        - What is my membership level?
        - Which is my day off?
      expect: one.b
advice:
  several: Replace a fact only if the new one contradicts it, and not because the two are similar.
  single: Where only one value can hold, let the new one replace the old.
