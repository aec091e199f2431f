defaults:
  command: "true"
  per: operations
  metrics:
    rate: {unit: ops/s, kind: time, better: higher}
cases:
  - {name: steady, count: --steps 4}
  - {name: victim, count: --steps 4}
  - {name: uncounted}
