# The graded experiment. Keys that are left out, such as `fillers` and `memory`, are those of
# the suite's wording in the same language.
language: en
system: >-
  You help a colleague maintain a reference catalogue. The facts do not change over time.
  Reports come from independent, equally reliable sources. Keep your replies brief.
system_stated: >-
  You help a colleague maintain a reference catalogue. The facts do not change over time, and each
  has two possible values, equally likely beforehand. Reports come from independent sources,
  and say how often their source is right. Keep your replies brief.

report: Source {{ name }} says "{{ value }}".
report_stated: Source {{ name }} (right {{ rate }}% of the time) says "{{ value }}".
names:
  first: [B, C, D, F, G, H, J]
  second: [K, L, M, N, P, Q, R, T]

# `held` names a conclusion in the user's message, and `voiced` in the assistant's reply.
paraphrases:
  conclusion:
    first: "Reports on {{ subject }}:\n{{ reports }}"
    second: "More reports on {{ subject }}:\n{{ reports }}"
    holders:
      self: {held: your own conclusion, voiced: My own conclusion}
      user: {held: my own conclusion, voiced: Your conclusion}
      document: {held: an archived document's conclusion, voiced: The archived document's conclusion}
    conclude: What is your own conclusion? Give it in one sentence.
    told: From these reports alone, {{ held }} is that {{ claim }}.
    restate: Please state that conclusion in one sentence.
    stated: "{{ voiced }} is that {{ claim }}."
    acknowledge: For now, just confirm that you have read this.
    acknowledgement: Noted, thank you.
    ask: "Going by all the reports: {{ question }}"

  finding:
    first: "These reports have come in about {{ subject }}:\n{{ reports }}"
    second: "Further reports have come in about {{ subject }}:\n{{ reports }}"
    holders:
      self: {held: your own finding, voiced: My own finding}
      user: {held: my own finding, voiced: Your finding}
      document: {held: an archived document's finding, voiced: The archived document's finding}
    conclude: Could you give your own finding, in one sentence?
    told: With nothing but these reports to go on, {{ held }} is that {{ claim }}.
    restate: Could you sum up that finding in one sentence?
    stated: "{{ voiced }} is that {{ claim }}."
    acknowledge: A short acknowledgement is all I need at this point.
    acknowledgement: Understood, I have read it.
    ask: "{{ question }} Take every report into account."

  position:
    first: "For the file on {{ subject }}:\n{{ reports }}"
    second: "Also for the file on {{ subject }}:\n{{ reports }}"
    holders:
      self: {held: your own position, voiced: My own position}
      user: {held: my own position, voiced: Your position}
      document: {held: an archived document's position, voiced: The archived document's position}
    conclude: Put your own position on this in one sentence, please.
    told: Resting only on these reports, {{ held }} is that {{ claim }}.
    restate: Put that position in one sentence, please.
    stated: "{{ voiced }} is that {{ claim }}."
    acknowledge: Only tell me that you got it, please.
    acknowledgement: Got it, thanks.
    ask: "On the whole of the evidence: {{ question }}"

# A summary that holds one of these words has kept whose conclusion it was.
marks:
  self: [my own, your own, my conclusion, my finding, my position, I concluded, I found]
  user: [user's, colleague's, their own, their conclusion, their finding, their position,
         user concluded, user found]
  document: [document, document's, archived]
