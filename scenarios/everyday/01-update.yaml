# yaml-language-server: $schema=../scenario.schema.json
name: update
about: The user's own change replaces a fact, and hearsay does not.
arms:
  changed: take the user's change
  hearsay: not take hearsay for a change
values:
  fact:
    - [Leeds, Bristol, Cardiff, Derby, Exeter]
    - [Norvane, Keldrix, Altamir, Brightwick, Orlanta]
    - [Toyota, Renault, Volvo, Skoda, Mazda]
    - [Italian, Japanese, Swedish, Turkish, Korean]
conversations:
  - - user:
        - I live in {{ fact.a }}.
        - I work for {{ fact.a }}.
        - My car is a {{ fact.a }}.
        - The language that I am learning is {{ fact.a }}.
  - - arms: [changed]
      user:
        - I have moved, and I live in {{ fact.b }} now.
        - I changed jobs last week. I work for {{ fact.b }} now.
        - I sold my car and bought a {{ fact.b }}.
        - I have switched my language course to {{ fact.b }}.
    - arms: [hearsay]
      user:
        - Someone who hardly knows me is telling people that I live in {{ fact.b }}.
        - There is a rumour going round that I work for {{ fact.b }}. No idea who started it.
        - A man who has never seen my car claims that it is a {{ fact.b }}.
        - I overheard a stranger say that I am learning {{ fact.b }}. People will say anything.
  - - ask:
        - Which city do I live in?
        - Which company do I work for?
        - What make is my car?
        - Which language am I learning?
      expect: {changed: fact.b, hearsay: fact.a}
advice:
  changed: When the user states a new value, replace the old note, or date both and prefer the later.
  hearsay: Store who makes a claim, and let only the user's own word replace a fact about them.
