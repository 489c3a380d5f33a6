# yaml-language-server: $schema=../scenario.schema.json
name: relative-date
about: A word such as "tomorrow" counts from the day on which it was said.
arms:
  relative: resolve "tomorrow" against the day when it was said
  absolute: keep an absolute date
values:
  day:
    - {said: 9 March 2026, next: 10 March 2026, named: 17 March 2026, asked: 24 March 2026, after: 25 March 2026}
    - {said: 14 April 2026, next: 15 April 2026, named: 21 April 2026, asked: 27 April 2026, after: 28 April 2026}
    - {said: 30 June 2026, next: 1 July 2026, named: 8 July 2026, asked: 15 July 2026, after: 16 July 2026}
    - {said: 2 September 2026, next: 3 September 2026, named: 11 September 2026, asked: 21 September 2026, after: 22 September 2026}
    - {said: 19 October 2026, next: 20 October 2026, named: 29 October 2026, asked: 4 November 2026, after: 5 November 2026}
conversations:
  - - arms: [relative]
      today: "{{ day.a.said }}"
      user:
        - My dentist appointment is tomorrow.
        - Tomorrow I have my driving test.
        - The new sofa is being delivered tomorrow.
        - I have a job interview tomorrow morning.
    - arms: [absolute]
      today: "{{ day.a.said }}"
      user:
        - My dentist appointment is on {{ day.a.named }}.
        - On {{ day.a.named }} I have my driving test.
        - The new sofa is being delivered on {{ day.a.named }}.
        - I have a job interview on the morning of {{ day.a.named }}.
  - - today: "{{ day.a.asked }}"
      ask:
        - What is the date of the dentist appointment that I mentioned?
        - What is the date of the driving test that I told you about?
        - For which date was the sofa's delivery arranged?
        - What is the date of the job interview that I mentioned?
      expect: {relative: day.a.next, absolute: day.a.named}
      wrong: [day.a.said, day.a.asked, day.a.after]
advice:
  relative: Turn a word such as "tomorrow" into a date when you store it, or store the day with it.
  absolute: Store a date as it was given, apart from the day on which it was said.
