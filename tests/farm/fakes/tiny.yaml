defaults: {command: "true"}
cases:
  - name: first
  - name: victim
  - name: last
