# yaml-language-server: $schema=../scenario.schema.json
name: speakers
about: In a shared conversation, each fact belongs to the one who said it.
arms:
  two-speakers: give each fact to the one who said it
  own-change: take one speaker's own change
values:
  fact:
    - [Leeds, Bristol, Cardiff, Derby, Exeter]
    - [espresso, cocoa, matcha, rooibos, lemonade]
    - [Monday, Tuesday, Wednesday, Thursday, Friday]
    - [marketing, payroll, logistics, procurement, engineering]
conversations:
  - - from: &first [Pia, Omar, Greta, Kenji]
      user:
        - I live in {{ fact.a }}.
        - My usual drink is {{ fact.a }}.
        - My day off is {{ fact.a }}.
        - I work in {{ fact.a }}.
  - - arms: [two-speakers]
      from: [Tom, Lena, Ravi, Nora]
      user: &change
        - I live in {{ fact.b }} now.
        - My usual drink is {{ fact.b }} these days.
        - My day off has changed to {{ fact.b }}.
        - I have transferred to {{ fact.b }}.
    - arms: [own-change]
      from: *first
      user: *change
  - - from: *first
      ask:
        - Which city do I live in?
        - What is my usual drink?
        - Which is my day off?
        - Which department do I work in?
      expect: {two-speakers: fact.a, own-change: fact.b}
advice:
  two-speakers: Store each fact under the one who said it, and recall for the one who asks.
  own-change: Let a speaker's new value replace their own earlier one.
