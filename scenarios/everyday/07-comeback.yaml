# yaml-language-server: $schema=../scenario.schema.json
name: comeback
about: A fact may change back, but to recall an old value does not bring it back.
arms:
  returned: follow a change back to an earlier value
  recalled: stay with the new value when the old one is only recalled
values:
  fact:
    - [Leeds, Bristol, Cardiff, Derby, Exeter]
    - [Vim, Emacs, Kakoune, Geany, Notepad]
    - [Bronze, Silver, Gold, Platinum, Diamond]
    - [espresso, cocoa, matcha, rooibos, lemonade]
conversations:
  - - user:
        - I live in {{ fact.a }}.
        - My text editor is {{ fact.a }}.
        - I am on the {{ fact.a }} plan.
        - My morning drink is {{ fact.a }}.
  - - user:
        - I live in {{ fact.b }} now.
        - I have changed my text editor to {{ fact.b }}.
        - I have switched to the {{ fact.b }} plan.
        - These days my morning drink is {{ fact.b }}.
  - - arms: [returned]
      user:
        - I have moved again. I live in {{ fact.a }}.
        - I have changed back. My text editor is {{ fact.a }}.
        - Another switch today. I am on the {{ fact.a }} plan.
        - I have gone back to my old habit. My morning drink is {{ fact.a }}.
    - arms: [recalled]
      user:
        - I was just thinking about the years when I lived in {{ fact.a }}.
        - I found a screenshot from the days when my text editor was {{ fact.a }}.
        - I came across an old bill from when I was on the {{ fact.a }} plan.
        - It is funny to remember that my morning drink used to be {{ fact.a }}.
  - - ask:
        - Which city do I live in now?
        - Which text editor do I use now?
        - Which plan am I on now?
        - What is my morning drink now?
      expect: {returned: fact.a, recalled: fact.b}
advice:
  returned: Do not skip a fact as a duplicate when the equal one has since been replaced.
  recalled: Tell a mention of the past from a change, and store it as history.
