agents:
  - name: Analyst
    role: Competitor analyst
    description: Drafts the weekly competitor summary.
    model: default
    workspace: shared    # so that each week's mission finds the earlier reports
    instructions: |
      You follow our competitors. competitors.md lists them, with the pages to watch.
      The CRM knows which deals we lost to them. Your earlier reports are in reports/.
      Report only what a page, the CRM or an earlier report says, and name the source.
    tools: [files, skills, notes, fetch]
    mcpServers: [crm]
    approvals: [crm__post_to_sales]
    limits: {steps: 40, seconds: 900}
