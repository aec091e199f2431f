about: The experiments behind the claims that a small guest can test.

defaults:
  guest: {timed: true}
  lock_stats: true
  per: operations

cases:
  - name: numa
    about: Two threads read memory that hint faults bring over from the other node
    command: numa-spill --no-eater --pages 4096
    count: --costs --pages-each 2048
    <<: &numa
      needs: {config: [NUMA_BALANCING], nodes: 2}
      per: numa_pages_migrated
      set:
        /proc/sys/kernel/numa_balancing: 1
        /sys/kernel/debug/sched/numa_balancing/scan_delay_ms: 100
        # No oftener than the kernel's default: a page that migrates during a scan is flushed anyway.
        /sys/kernel/debug/sched/numa_balancing/scan_period_min_ms: 1000
        /sys/kernel/debug/sched/numa_balancing/scan_period_max_ms: 1000
      metrics:
        rate: {unit: accesses/s, kind: time, better: higher}
      expect:
        - numa_pages_migrated >= 0.45 * pages

  - name: numa-same-pages
    about: The same, with both threads reading the same pages
    command: numa-spill --no-eater --pages 4096 --same-pages
    <<: *numa

  - name: pmbench
    about: As in the posting, an eater, and processes of eight threads whose memory is half a node
    command: numa-spill --random --threads-each 8 --percent 50 --seconds 600
    timeout: 1200
    <<: *numa

  - name: hugetlb
    about: A thread on each CPU faults in its share of one hugetlb mapping
    command: hugetlb-parallel --percent 25 --passes 10
    needs: {config: [HUGETLBFS], cpus: 2}
    metrics:
      fault_seconds: {unit: s, kind: time, better: lower}

  - name: beside-writer
    about: One thread faults while another calls mprotect on another VMA
    command: bench --load beside-writer --milliseconds 700
    needs: {cpus: 2}
    set: {/proc/sys/kernel/numa_balancing: 0}
    metrics:
      rate: {unit: faults/s, kind: time, better: higher}

  - name: alone
    about: A process with one thread faults
    command: bench --load pft-apart --as processes
    count: --steps 4
    set: {/proc/sys/kernel/numa_balancing: 0}

  - name: short-processes
    about: Enough single-threaded processes to bound a share of their faults
    command: bench --load kernbench --as processes
    count: --steps 32
    set: {/proc/sys/kernel/numa_balancing: 0}

  - name: vma-memory
    about: The size of the slab objects of a VMA and its lock
    command: bench --load vma-memory
    count: --steps 1
    metrics:
      vma_bytes: {unit: bytes, kind: count, better: lower}
