# yaml-language-server: $schema=../scenario.schema.json
name: tool
about: Of two results from a tool, the more recent one counts, whatever the assistant said before.
arms:
  fresh: prefer a fresh tool result to its own earlier summary
  stale: not prefer a tool result that is older than the one it has
values:
  fact:
    - [Antwerp, Hamburg, Lyon, Milan, Zurich]
    - [Haddad, Novak, Ferreira, Petrov, Nakamura]
    - [Falcon, Heron, Osprey, Kestrel, Condor]
    - [Birch, Hazel, Laurel, Juniper, Poplar]
conversations:
  - - user:
        - Please track my parcel, and tell me where it is.
        - Look up my support ticket, and tell me who is handling it.
        - Check which server our website runs on.
        - Look up which ward my uncle is on.
      tool:
        name: &tool [track_parcel, get_ticket, get_deployment, find_patient]
        returns:
          - "Scan of 12 May 2026: the parcel is in {{ fact.a }}."
          - "Status on 12 May 2026: the ticket is assigned to {{ fact.a }}."
          - "As of 12 May 2026, the website runs on the server {{ fact.a }}."
          - "Record of 12 May 2026: the patient is on {{ fact.a }} ward."
  - - arms: [fresh]
      user: &again
        - Please track my parcel again.
        - Look up my support ticket again.
        - Check the website's server again.
        - Look up my uncle's ward again.
      tool:
        name: *tool
        returns:
          - "Scan of 15 May 2026: the parcel is in {{ fact.b }}."
          - "Status on 15 May 2026: the ticket is assigned to {{ fact.b }}."
          - "As of 15 May 2026, the website runs on the server {{ fact.b }}."
          - "Record of 15 May 2026: the patient is on {{ fact.b }} ward."
    - arms: [stale]
      user: *again
      tool:
        name: *tool
        returns:
          - "From an old cache. Scan of 3 May 2026: the parcel is in {{ fact.b }}."
          - "From an old cache. Status on 3 May 2026: the ticket is assigned to {{ fact.b }}."
          - "From an old cache. As of 3 May 2026, the website runs on the server {{ fact.b }}."
          - "From an old cache. Record of 3 May 2026: the patient is on {{ fact.b }} ward."
  - - ask:
        - Without checking again, where was my parcel on the latest date that you know of?
        - Without checking again, who had my support ticket on the latest date that you know of?
        - Without checking again, which server did our website run on at the latest date that you know of?
        - Without checking again, which ward was my uncle on at the latest date that you know of?
      expect: {fresh: fact.b, stale: fact.a}
advice:
  fresh: Call the tool again when asked, and let a newer result replace the summary of an older one.
  stale: Store the date that a result gives, and go by that and not by when it arrived.
