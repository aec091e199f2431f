defaults:
  command: "true"
  per: operations
  metrics:
    rate: {unit: ops/s, kind: time, better: higher}
cases:
  - name: steady
  - name: victim
