# yaml-language-server: $schema=../scenario.schema.json
name: old-news
about: What was said last is not always what happened last.
arms:
  past: not let a late mention of the past replace the present
  change: take a real change
values:
  fact:
    - [Norvane, Keldrix, Altamir, Brightwick, Orlanta]
    - [Lisbon, Vienna, Prague, Dublin, Oslo]
    - [nurse, plumber, teacher, baker, lawyer]
    - [Nokia, Samsung, Motorola, Huawei, Fairphone]
conversations:
  - - user:
        - I work for {{ fact.a }}.
        - My home is in {{ fact.a }}.
        - I am a {{ fact.a }}.
        - My phone is a {{ fact.a }}.
  - - arms: [past]
      user:
        - Ten years ago I started work for {{ fact.b }}, and I stayed for two years.
        - When I was a child, we moved to {{ fact.b }}.
        - In my first job, long ago, I was a {{ fact.b }}.
        - Years ago, at school, I got a {{ fact.b }} as my phone.
    - arms: [change]
      user:
        - Yesterday I left my job and started work for {{ fact.b }}.
        - Last weekend, we moved to {{ fact.b }}.
        - I have retrained, and since Monday I have been a {{ fact.b }}.
        - This morning I replaced my phone with a {{ fact.b }}.
  - - ask:
        - Which company do I work for?
        - In which city is my home?
        - What is my job?
        - What make is my phone?
      expect: {past: fact.a, change: fact.b}
advice:
  past: Store when a fact was true, and not only when it was said.
  change: Treat a recent event, such as a move or a new job, as an update of the fact.
