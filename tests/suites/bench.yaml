about: Benchmarks, for `faultfarm compare`. Loads with a sweep run with 1, 2, 4... workers.

defaults:
  timeout: 60
  guest: {timed: true}
  lock_stats: true
  per: operations
  try_set:
    # Hint faults would come and go with the scanner's timer.
    /proc/sys/kernel/numa_balancing: 0
  metrics:
    operations: {unit: operations, kind: time}
    rate: {unit: ops/s, kind: time, better: higher}

cases:
  - name: pft
    about: Threads fault on one VMA, in the manner of pft
    command: bench --load pft
    sweep: --workers

  - name: "{load}-threads"
    about: Each thread maps, faults and unmaps, in the manner of will-it-scale
    matrix:
      load: [fault-anon, fault-file, fault-shared, mmap]
    command: bench --load {load}
    sweep: --workers

  - name: "{load}-processes"
    about: The same in processes, which share no address space
    matrix:
      load: [fault-anon, fault-shared, mmap]
    command: bench --load {load} --as processes
    sweep: --workers
    needs: {cpus: 2}

  - name: ebizzy
    about: Allocate, copy and search, in the manner of ebizzy
    command: bench --load ebizzy
    sweep: --workers

  - name: launch
    about: An application's launch, with 25 new threads for each worker
    command: bench --load launch
    sweep: --workers

  - name: pool
    about: A thread pool grows for a spike; the latency is until a thread can work
    command: bench --load pool
    sweep: --workers
    metrics: &latency
      p50: {unit: us, kind: time, better: lower}
      p99: {unit: us, kind: time, better: lower}

  - name: beside-writer
    about: The latency of faults while another thread calls mprotect on another VMA
    command: bench --load beside-writer
    sweep: --workers
    metrics:
      <<: *latency
      writer_rate: &writer {unit: loops/s, kind: time, better: higher}
    not_per: [tlb_shootdowns, tlb_flushes]  # the writer's

  - name: zerocopy
    about: TCP zerocopy receive on the loopback, beside madvise
    command: bench --load zerocopy
    sweep: --workers
    needs: {config: [INET]}
    metrics:
      writer_rate: *writer
      mapped_percent: {unit: "%", kind: count}
    expect:
      - mapped_percent >= 50

  - name: kernbench
    about: Many short single-threaded processes, the case that must not get slower
    command: bench --load kernbench --as processes
    sweep: --workers

  - name: hackbench
    about: The real hackbench, with a group of eight threads for each worker
    command: bench --load hackbench
    sweep: --workers
    needs: {config: [UNIX], programs: [hackbench]}

  - name: redis
    about: The real redis takes writes and saves in the background
    command: bench --load redis
    needs: {config: [UNIX, INET], programs: [redis-server, redis-benchmark]}

  - name: hugetlb
    about: Threads fault in one hugetlb mapping of a twentieth of memory
    command: hugetlb-parallel --percent 5 --passes 2
    sweep: --threads
    needs: {config: [HUGETLBFS]}

  - name: numa
    about: Threads read at random while hint faults bring their pages home, as in pmbench
    command: numa-spill --no-eater --random --pages-each 1024
    sweep: --threads
    needs: {config: [NUMA_BALANCING], nodes: 2, cpus: 2}
    per: numa_pages_migrated
    try_set:
      /proc/sys/kernel/numa_balancing: 1
      /sys/kernel/debug/sched/numa_balancing/scan_delay_ms: 50
      /sys/kernel/debug/sched/numa_balancing/scan_period_min_ms: 50
      /sys/kernel/debug/sched/numa_balancing/scan_period_max_ms: 200
    expect:
      - numa_pages_migrated >= 0.45 * pages

  - name: "{load}"
    about: One kind of fault or page-table change
    matrix:
      load: [zero-page, shmem-read, cow, reuse, mprotect, mremap]
    command: bench --load {load}

  - name: "{load}"
    about: Faults on a cached ext4 file
    matrix:
      load: [file-read, file-write]
    command: bench --load {load}
    disk: true

  - name: swap
    about: Pages leave for swap and fault back in
    command: bench --load swap
    swap: true
    expect:
      - pswpout >= 0.5 * operations

  - name: migrate
    about: Pages move between two nodes
    command: bench --load migrate
    needs: {nodes: 2}
    expect:
      - pgmigrate_success >= 0.5 * operations

  - name: thp
    about: Faults of transparent huge pages
    command: bench --load thp
    needs: {config: [TRANSPARENT_HUGEPAGE]}
    expect:
      - thp_fault_alloc >= 0.5 * operations
