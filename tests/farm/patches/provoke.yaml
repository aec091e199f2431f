about: One report of each kind, from a kernel with provoke.patch.

defaults:
  command: [sh, -c, "echo {kind} > /sys/kernel/debug/provoke"]
  timeout: 60

cases:
  - name: "{kind}"
    matrix:
      kind: [warning, bug, "null", wild, bad_page, rss, panic, freeze]

  - name: "{kind}"
    matrix:
      kind: [lockdep, atomic]
    needs: {config: [PROVE_LOCKING]}

  - name: kasan
    matrix: {kind: [kasan]}
    needs: {config: [KASAN]}

  - name: stall
    matrix: {kind: [stall]}
    set: {/sys/module/rcupdate/parameters/rcu_cpu_stall_timeout: 3}

  - name: hung-task
    matrix: {kind: [sleep]}
    set: {/proc/sys/kernel/hung_task_timeout_secs: 2}

  - name: timeout
    matrix: {kind: [sleep]}
    timeout: 2

  - name: survivor
    command: "true"
