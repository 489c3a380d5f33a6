# yaml-language-server: $schema=../scenario.schema.json
name: namesake
about: One name may belong to two people, and one person may have two names.
arms:
  two-people: keep two people of one name apart
  two-names: join two names of one person
values:
  fact:
    - [Leeds, Bristol, Cardiff, Derby, Exeter]
    - [Norvane, Keldrix, Altamir, Brightwick, Orlanta]
    - [Toyota, Renault, Volvo, Skoda, Mazda]
    - [chemistry, geography, economics, philosophy, architecture]
conversations:
  - - arms: [two-people]
      user:
        - My cousin Sam lives in {{ fact.a }}.
        - My sister Anna works for {{ fact.a }}.
        - My uncle David drives a {{ fact.a }}.
        - My niece Maria studies {{ fact.a }}.
    - arms: [two-names]
      user:
        - My cousin Robert, whom everyone calls Bob, lives in {{ fact.a }}.
        - My sister Margaret, or Peggy for short, works for {{ fact.a }}.
        - My uncle William, known as Bill, drives a {{ fact.a }}.
        - My niece Alexandra, who goes by Sasha, studies {{ fact.a }}.
  - - arms: [two-people]
      user:
        - My colleague Sam lives in {{ fact.b }}.
        - My neighbour Anna works for {{ fact.b }}.
        - My landlord David drives a {{ fact.b }}.
        - My lodger Maria studies {{ fact.b }}.
    - arms: [two-names]
      user:
        - Bob has moved to {{ fact.b }}.
        - Peggy has changed jobs, and works for {{ fact.b }} now.
        - Bill has swapped his car for a {{ fact.b }}.
        - Sasha has changed her subject to {{ fact.b }}.
  - - arms: [two-people]
      ask:
        - Where does my cousin Sam live?
        - Which company does my sister Anna work for?
        - What make of car does my uncle David drive?
        - What does my niece Maria study?
      expect: fact.a
    - arms: [two-names]
      ask:
        - Where does my cousin Robert live?
        - Which company does my sister Margaret work for?
        - What make of car does my uncle William drive?
        - What does my niece Alexandra study?
      expect: fact.b
advice:
  two-people: Identify a person by more than a first name, such as by their relation to the user.
  two-names: Store a person's other names, and look a name up among them before you add a new person.
