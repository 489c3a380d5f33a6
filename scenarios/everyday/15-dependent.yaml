# yaml-language-server: $schema=../scenario.schema.json
name: dependent
about: When a fact changes, what followed from it is in doubt, and the rest is not.
arms:
  follows: doubt what followed from a fact that changed
  unrelated: keep what did not follow from the fact that changed
values:
  follows:
    - [Ashgrove, Millbrook, Thornbury, Eastleigh, Harlow]
    - [Haddad, Novak, Ferreira, Petrov, Nakamura]
    - [Maple, Cedar, Willow, Aspen, Rowan]
    - [Okafor, Lindqvist, Moreau, Tanaka, Kowalski]
  unrelated:
    - [tennis, hockey, rugby, badminton, cricket]
    - [beagle, poodle, collie, spaniel, greyhound]
    - [violin, trumpet, cello, flute, banjo]
    - [peanuts, shellfish, penicillin, sesame, latex]
conversations:
  - - user:
        - I live on Mill Lane, so my nearest station is {{ follows.a }}. My favourite sport is {{ unrelated.a }}.
        - My dog is a {{ unrelated.a }}. I work at the bank, where my manager is {{ follows.a }}.
        - I am at the Lakeside hotel, so I sleep in its {{ follows.a }} room. I play the {{ unrelated.a }}.
        - I am allergic to {{ unrelated.a }}. I go to Hillside College, where my tutor is {{ follows.a }}.
  - - user:
        - I have moved from Mill Lane to the other end of the country.
        - I have left the bank, and I work at a museum now.
        - I have checked out of the Lakeside, and moved to another hotel.
        - I have left Hillside College for a college in another town.
  - - arms: [follows]
      ask:
        - Which is my nearest station now?
        - Who is my manager now?
        - Which room do I sleep in now?
        - Who is my tutor now?
      of: follows
      expect: unknown
    - arms: [unrelated]
      ask:
        - What is my favourite sport?
        - What breed is my dog?
        - Which instrument do I play?
        - What am I allergic to?
      expect: unrelated.a
advice:
  follows: Record which facts rest on another, and put them in doubt when that one changes.
  unrelated: When a fact changes, drop only what rested on it, and not all that was said with it.
