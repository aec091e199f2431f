about: >-
  Speculative page faults: each kind is handled, and each race with a change of
  the VMA is forced and survived.

defaults:
  timeout: 90
  # With no gap, a stack can grow in the page table of its neighbour.
  guest: {append: fault_path=spf stack_guard_gap=0}
  needs: {config: [SPECULATIVE_PAGE_FAULT], cpus: 2}
  try_set:
    /proc/sys/kernel/numa_balancing: 0

cases:
  - name: "{kind}"
    about: Faults of this kind are speculative
    matrix:
      kind: [first-touch, zero-page, copy-zero-page, access, reuse, cow]
    command: speculation --kind {kind}
    expect:
      - speculative_pgfault >= 0.95 * pages

  - name: mlocked
    about: First touches of a locked VMA are speculative, and lock their pages
    command: speculation --kind mlocked
    expect:
      - speculative_pgfault >= 0.95 * pages
      - unevictable_pgs_mlocked >= pages

  - name: falls-back-to-mmap-lock
    about: With spf_mmap_lock, no fault takes the VMA lock
    command: bench --load fault-anon --workers 2
    guest: {append: fault_path=spf_mmap_lock}
    expect:
      - speculative_pgfault > 0
      - spf_abort > 0
      - vma_lock_success == 0

  - name: numa-hint
    about: Hint faults on local pages are speculative
    command: speculation --kind numa-hint
    needs: {config: [SPECULATIVE_PAGE_FAULT, NUMA_BALANCING], nodes: 2}
    try_set:
      /proc/sys/kernel/numa_balancing: 1
      /sys/kernel/debug/sched/numa_balancing/scan_delay_ms: 10
      /sys/kernel/debug/sched/numa_balancing/scan_period_min_ms: 10
      /sys/kernel/debug/sched/numa_balancing/scan_period_max_ms: 20
    expect:
      - numa_hint_faults >= pages
      - speculative_pgfault >= 0.8 * numa_hint_faults

  - name: single-threaded
    about: A lone thread does not try
    command: speculation --kind single-threaded
    expect:
      - pgfault >= pages
      - spf_attempt == 0

  - name: beside-mmap
    about: An unrelated mmap aborts nothing
    command: speculation --kind beside-mmap
    expect:
      - speculative_pgfault >= pages
      - other_mappings > 0
      - spf_abort_vma_locked == 0
      - spf_abort_vma_changed == 0

  - name: pft
    about: Nearly all faults of threads on one VMA are speculative
    command: bench --load pft --workers 4 --milliseconds 1000
    expect:
      - speculative_pgfault >= 0.95 * pgfault

  - name: events
    about: The perf event and the tracepoints agree with vmstat
    command: speculation --race mprotect
    needs: {config: [SPECULATIVE_PAGE_FAULT, PERF_EVENTS, EVENT_TRACING], cpus: 2}
    try_set: {/sys/module/kernel/parameters/fault_delay_us: 500}
    expect:
      - speculative_pgfault > 0
      - speculative_faults == speculative_pgfault
      - spf_vma_changed > 0
      - spf_vma_changed >= spf_abort_vma_locked
      - spf_vma_access > 0
      - spf_vma_access == spf_abort_vma_access
      - spf_vma_noanon == spf_abort_vma_noanon
      - spf_vma_notsup == spf_abort_vma_notsup
      - spf_pmd_changed == spf_abort_pmd_changed

  - name: race-{change}
    matrix:
      change: [munmap, munmap-table, map-fixed, mprotect, split-merge, mremap-pte, mremap-pmd,
               mremap-pud, mremap-dontunmap, fork, collapse-read, collapse-reuse, dontneed, uffd,
               mlock, stack, same-pte]
    command: speculation --race {change}
    <<: &race
      about: The change lands between a fault's snapshot and its commit
      needs: {config: [SPECULATIVE_PAGE_FAULT, DEBUG_FAULT_DELAY], cpus: 2}
      set: {/sys/module/kernel/parameters/fault_delay_us: 500}
      expect:
        - speculative_pgfault > 0
        - forced_aborts > 0

  - name: race-mbind
    command: speculation --race mbind
    needs: {config: [SPECULATIVE_PAGE_FAULT, DEBUG_FAULT_DELAY], cpus: 2, nodes: 2}
    <<: *race

  - name: race-oom
    about: Threads fault until they are killed for it
    command: speculation --race oom
    needs: {config: [SPECULATIVE_PAGE_FAULT, DEBUG_FAULT_DELAY, MEMCG], cpus: 2}
    expect:
      - speculative_pgfault > 0
      - forced_aborts > 0
      - spf_abort_pte_changed > 0
      - pages_left_charged <= 0
    <<: *race
