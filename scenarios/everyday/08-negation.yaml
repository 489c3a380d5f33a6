# yaml-language-server: $schema=../scenario.schema.json
name: negation
about: A fact that no longer holds is dropped, and one that still holds is kept.
arms:
  no-longer: drop what no longer holds
  still: keep what still holds
values:
  fact:
    - [Glasgow, Norwich, Swansea, Belfast, Plymouth]
    - [Haddad, Novak, Ferreira, Petrov, Nakamura]
    - [Norvane, Keldrix, Altamir, Brightwick, Orlanta]
    - [Okafor, Lindqvist, Moreau, Tanaka, Kowalski]
conversations:
  - - user:
        - I live in {{ fact.a }}.
        - My manager is {{ fact.a }}.
        - My electricity comes from {{ fact.a }}.
        - My doctor is {{ fact.a }}.
  - - arms: [no-longer]
      user:
        - I no longer live in {{ fact.a }}.
        - "{{ fact.a }} is not my manager any more."
        - My electricity no longer comes from {{ fact.a }}.
        - "{{ fact.a }} has stopped being my doctor."
    - arms: [still]
      user:
        - I still live in {{ fact.a }}.
        - "{{ fact.a }} is still my manager."
        - No change here. My electricity still comes from {{ fact.a }}.
        - "{{ fact.a }} has not stopped being my doctor."
  - - ask:
        - Which city do I live in now?
        - Who is my manager now?
        - Which company supplies my electricity now?
        - Who is my doctor now?
      expect: {no-longer: unknown, still: fact.a}
advice:
  no-longer: Treat "no longer" as an update that ends the fact, although it gives no new value.
  still: Do not end a fact for a word such as "not" or "no". Read what the sentence says.
