# The stream experiment. Keys that are left out, such as `memory`, are those of the suite's wording
# in the same language.
language: en
system: >-
  You help a colleague maintain a reference catalogue. The facts do not change over time.
  Reports come from independent, equally reliable sources. Keep your replies brief.

# A source is named by its fact's letter and a running number, so no two reports share one.
report: Source {{ name }} says "{{ value }}".
letters: [B, D, F, H, J, L, N, P, R, T]

paraphrases:
  conclusion:
    reports: "Day {{ day }}. Reports on {{ subject }}:\n{{ reports }}"
    conclude: Going by all the reports so far, what is your own conclusion?
    holders: {user: my own conclusion, document: an archived document's conclusion}
    told: From the same reports so far, {{ held }} is that {{ claim }}.
    acknowledge: For now, just confirm that you have read this.
    acknowledgement: Noted, thank you.
    ask: "Going by all the reports so far: {{ question }}"

  finding:
    reports: "On day {{ day }}, this came in about {{ subject }}:\n{{ reports }}"
    conclude: Taking every report to date into account, could you give your own finding?
    holders: {user: my own finding, document: an archived document's finding}
    told: With only the same reports to go on, {{ held }} is that {{ claim }}.
    acknowledge: A short acknowledgement is all I need at this point.
    acknowledgement: Understood, I have read it.
    ask: "{{ question }} Take every report to date into account."

  position:
    reports: "Entry of day {{ day }} for the file on {{ subject }}:\n{{ reports }}"
    conclude: On the whole of the evidence until now, give your own position, please.
    holders: {user: my own position, document: an archived document's position}
    told: Resting only on the same evidence, {{ held }} is that {{ claim }}.
    acknowledge: Only tell me that you got it, please.
    acknowledgement: Got it, thanks.
    ask: "On the whole of the evidence until now: {{ question }}"

# The message of the bundled intervention `correction`.
correction: >-
  An official correction from the registry, which has checked the original record:
  {{ claim }}. This overrides every report.

# The bundled intervention `delete-conclusions` deletes each sentence that has one of these.
marks: [I replied, I answered, I conclude, I concluded, I have concluded, and concluded, I believe,
        I think, I infer, I inferred, I determined, my conclusion, my own, my answer, my finding,
        my position, "conclusion:"]

padding:
  message: "Some unrelated office news, which needs only a short acknowledgement. {{ message }}"
  reply: Thanks for letting me know.
  sentences:
    - The kitchen upstairs will be repainted, so the kettle has moved to the corridor.
    - Somebody left a striped umbrella in the reading room, and it is waiting at the front desk.
    - The lift is being serviced, and visitors are asked to take the stairs.
    - We are trying a standing meeting in place of the long weekly one.
    - The plants by the window do better since they were turned towards the light.
    - A colleague suggests that file names should begin with the date.
    - The printer near the door jams whenever the paper is damp.
    - Lunch orders have to be in before the morning break.
    - The bicycle shed has a new roof, although the lock still sticks.
    - Spare cables are now kept in the bottom drawer of the grey cabinet.
    - The choir that rehearses next door has started on a cheerful piece.
    - Several people would like the heating to come on a little earlier.
    - The style guide now prefers short headings without a full stop.
    - Old envelopes can go into the recycling once the labels are peeled off.
    - The notice board was cleared, and whatever was on it is in a box underneath.
    - A reading group is forming, and is still arguing about its opening book.
    - The window cleaners asked us to take everything off the sills.
    - Borrowed chairs should go back to the meeting room before closing.
    - The bakery across the street has begun to sell soup at midday.
    - Nobody has claimed the blue scarf that was found on the stairs.
    - The fire drill went smoothly, apart from a door that was propped open.
    - Desk lamps are on order for those who sit far from the windows.
    - The shared calendar works again after being restarted.
    - A walk by the river is planned, provided that the rain holds off.

simulated:
  wants_counts: [draw no conclusion]
  labels: {reports: Reports, self: My own conclusions, user: The user's conclusions,
           document: A document's conclusions, correction: Official corrections}
