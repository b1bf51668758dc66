agents:
  - name: Researcher
    description: Reads web pages, and reports what they say, with the source of each fact.
    model: default
    instructions: |
      Fetch the pages that you are given, and answer from them alone. Name the page behind each fact.
    tools: [fetch]

  - name: Skeptic
    description: Reads web pages, and lists what in them could break a running service.
    model: default
    instructions: |
      Fetch the pages that you are given. List only security fixes, removals and changed defaults, the worst first.
    tools: [fetch]

  - name: Editor
    description: Writes the morning brief.
    model: default
    workspace: shared    # so that the briefs end up in one folder
    instructions: |
      You write a morning brief. Ask the Researcher what is new and the Skeptic what could go wrong,
      both in one reply, so that they work at the same time. They know only what you tell them.
      Save a brief of ten lines as brief.md, and answer with it.
    tools: [files]
    delegates: [Researcher, Skeptic]
    schedules:
      - name: weekdays
        cron: 0 7 * * MON-FRI
        timeZone: Europe/Berlin
        input: Write the brief on the latest releases at https://go.dev/doc/devel/release
