about: >-
  Random operations on each kind of memory, checked against a model of every page:
  first alone (model-*), then with threads faulting on the same pages (race-*).

defaults:
  timeout: 90
  swap: true
  disk: true
  try_set:
    # The model says where pages are, so nothing else may move them.
    /proc/sys/kernel/numa_balancing: 0
    /proc/sys/vm/compaction_proactiveness: 0
    /sys/kernel/mm/transparent_hugepage/khugepaged/pages_to_scan: 1
    /sys/kernel/mm/transparent_hugepage/shmem_enabled: advise
  metrics:
    sequences: {unit: sequences, kind: time, better: higher}
    operations: {unit: operations, kind: time, better: higher}
  expect:
    - operations > 0

cases:
  - name: model-{memory}
    about: One thread against the model
    matrix:
      memory: [anonymous, stack, shmem-private, shmem-shared, file-private, file-shared]
    command: races --memory {memory} --seconds 4

  - name: model-{memory}
    about: One thread against the model, with the pool's accounting
    matrix:
      memory: [hugetlb-private, hugetlb-shared]
    command: races --memory {memory} --seconds 4
    needs: {config: [HUGETLBFS]}

  - name: model-{memory}
    about: One thread against the model, with collapse and split
    matrix:
      memory: [thp, shmem-thp]
    command: races --memory {memory} --seconds 4
    needs: &thp {config: [TRANSPARENT_HUGEPAGE]}

  - name: model-mthp
    about: One thread against the model, on large folios below PMD size
    command: races --memory mthp --seconds 4
    needs: *thp
    try_set: &mthp
      /sys/kernel/mm/transparent_hugepage/hugepages-64kB/enabled: madvise
      /sys/kernel/mm/transparent_hugepage/hugepages-256kB/enabled: madvise
      /sys/kernel/mm/transparent_hugepage/hugepages-2048kB/enabled: never

  - name: race-{memory}
    matrix:
      memory: [anonymous, stack, shmem-private, shmem-shared, file-private, file-shared]
    command: races --memory {memory} --racing --seconds 5
    <<: &racing
      about: Threads fault on the pages while they change
      needs: {cpus: 2}
      # It finds a race in more of its tries, on a busy host too: see docs/deterministic.md.
      guest: {deterministic: true}
      try_set: &busy
        /proc/sys/kernel/numa_balancing: 1
        /sys/kernel/debug/sched/numa_balancing/scan_delay_ms: 10
        /sys/kernel/debug/sched/numa_balancing/scan_period_min_ms: 10
        /sys/kernel/debug/sched/numa_balancing/scan_period_max_ms: 20
        # From the delays series, in the debug and kasan flavours
        /sys/module/kernel/parameters/fault_delay_us: 500
      metrics:
        racing_faults: {unit: faults, kind: time, better: higher}
        racing_accesses: {unit: accesses, kind: time, better: higher}
      expect:
        - operations > 0
        - racing_faults > 0
        - racing_accesses > 0

  - name: race-{memory}
    matrix:
      memory: [hugetlb-private, hugetlb-shared, hugetlb-private-full, hugetlb-shared-full]
    command: races --memory {memory} --racing --seconds 5
    needs: {config: [HUGETLBFS], cpus: 2}
    <<: *racing

  - name: race-{memory}
    matrix:
      memory: [thp, shmem-thp]
    command: races --memory {memory} --racing --seconds 5
    needs: {config: [TRANSPARENT_HUGEPAGE], cpus: 2}
    <<: *racing

  - name: race-mthp
    command: races --memory mthp --racing --seconds 5
    needs: {config: [TRANSPARENT_HUGEPAGE], cpus: 2}
    try_set:
      <<: [*busy, *mthp]
    <<: *racing
