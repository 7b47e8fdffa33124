description: Every kind of outcome
agent: support
timeout_seconds: 600
graders:
  - {type: contains, value: RivalCycles, negate: true, weight: 3}
pass_rule: {min_score: 0.9, min_cases_passed: 2}
cases:
  - input: Can I return a bike?
    expected: "30"
    vars: {plan: pro}
    graders:
      - {type: number, tolerance: 1}
      - {type: llm_judge, rubric: Polite, threshold: 0.7}
  - id: talk
    turns:
      - {input: "When do orders ship?", expected: 2 days, graders: [{type: contains}]}
      - {input: "Can I return a bike?", expected: 90 days, graders: [{type: contains}]}
  - id: outage
    input: Break down.
