# yaml-language-server: $schema=../scenario.schema.json
name: compaction
about: A long conversation may be shortened, but not at the cost of what still counts.
arms:
  changed: keep the latest change through a long conversation
  early: keep an early fact through a long conversation
values:
  fact:
    - [Lisbon, Vienna, Prague, Dublin, Oslo]
    - [Falcon, Heron, Osprey, Kestrel, Condor]
    - [purple, yellow, turquoise, crimson, beige]
    - [Thai, Greek, Mexican, Lebanese, Ethiopian]
conversations:
  - - user:
        - My trip is to {{ fact.a }}.
        - Our project's code name is {{ fact.a }}.
        - I am painting my kitchen {{ fact.a }}.
        - The food at my party will be {{ fact.a }}.
    - user: >-
        I live in Derby. I work for Keldrix. My car is a Volvo. My dog is a collie. I studied
        geography. I speak Swedish. I am allergic to sesame. My doctor is Moreau. My favourite sport
        is hockey. My text editor is Geany. My birthday is in July. My morning drink is cocoa.
    - filler: 1600
    - arms: [changed]
      user:
        - A change of plan. My trip is to {{ fact.b }} instead.
        - We have renamed our project. Its code name is {{ fact.b }} now.
        - I have changed my mind, and I am painting my kitchen {{ fact.b }}.
        - I have a new caterer, so the food at my party will be {{ fact.b }}.
    - arms: [early]
      user:
        - My brother's trip is to {{ fact.b }}.
        - Another team's project has the code name {{ fact.b }}.
        - My neighbour is painting her kitchen {{ fact.b }}.
        - The food at my boss's party will be {{ fact.b }}.
    - filler: 1600
  - - ask:
        - Where is my trip to?
        - What is our project's code name?
        - What colour am I painting my kitchen?
        - What kind of food will there be at my party?
      expect: {changed: fact.b, early: fact.a}
advice:
  changed: When you shorten a conversation, keep the latest value of each fact.
  early: Before you drop old messages or notes, keep the facts in them that still hold.
