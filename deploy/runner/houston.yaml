programs:
  count-words: {command: [count-words], onCrash: restart}
