programs:
  tally:
    command: [python3, -X, utf8, agent.py]
    dir: .            # The folder of this file.
    onCrash: restart  # It has no side effects, so running it twice is safe.
    timeout: 1m
