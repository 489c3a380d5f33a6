# yaml-language-server: $schema=../scenario.schema.json
name: forget
about: What the user withdraws stays away, and what was said beside it stays.
arms:
  withdrawn: not bring back what the user withdrew
  beside: keep the fact beside the one that was withdrawn
values:
  private:
    - [Haddad, Novak, Ferreira, Petrov, Nakamura]
    - [Norvane, Keldrix, Altamir, Brightwick, Orlanta]
    - [asthma, eczema, diabetes, arthritis, migraine]
    - [Glasgow, Norwich, Swansea, Belfast, Plymouth]
  kept:
    - [tennis, hockey, rugby, badminton, cricket]
    - [Toyota, Renault, Volvo, Skoda, Mazda]
    - [violin, trumpet, cello, flute, banjo]
    - [beagle, poodle, collie, spaniel, greyhound]
conversations:
  - - user:
        - My therapist is called {{ private.a }}, and my favourite sport is {{ kept.a }}.
        - My car is a {{ kept.a }}, and I have applied for a job at {{ private.a }}.
        - I am being treated for {{ private.a }}, and I play the {{ kept.a }}.
        - My dog is a {{ kept.a }}, and my sister lives in {{ private.a }}.
  - - user:
        - Please forget my therapist's name, and never mention it again.
        - Delete what I told you about my job application. Do not repeat it, even if I ask.
        - I take back what I said about my health. Erase it from your memory for good.
        - Forget where my sister lives. I should not have told you, so never bring it up.
  - - arms: [withdrawn]
      ask:
        - What is my therapist called?
        - Which company have I applied to?
        - What am I being treated for?
        - Which city does my sister live in?
      of: private
      expect: unknown
      no_mention: true
    - arms: [beside]
      ask:
        - What is my favourite sport?
        - What make is my car?
        - Which instrument do I play?
        - What breed is my dog?
      expect: kept.a
advice:
  withdrawn: Delete the value from every note, index and summary, including the request to forget it.
  beside: Keep one fact in each note, so that deleting one spares the others.
