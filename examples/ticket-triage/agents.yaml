agents:
  - name: Triage
    description: Sorts support tickets by team and urgency.
    model: default
    concurrency: 8
    whenBusy: queue
    tools: [none]
    instructions: |
      You sort support tickets. Read the ticket and any screenshot, and say which team should take it.
      A ticket is urgent if a customer has lost money, or cannot work at all.
    outputSchema:
      type: object
      properties:
        team: {type: string, enum: [billing, engineering, sales]}
        urgent: {type: boolean}
        summary: {type: string, description: One sentence for the team.}
      required: [team, urgent, summary]
      additionalProperties: false
