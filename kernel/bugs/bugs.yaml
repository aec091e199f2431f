about: Bugs that released kernels have. A case fails if the kernel has its bug.

sources:
  - arm64-wp-async-warning.c
  - ext4-nomem-leaks-blocks.c
  - ext4-truncate-ignores-nomem.c
  - hmm-hugetlb-lock-order.c
  - hole-drops-ksm-zero-page.c
  - hugetlb-fork-ignores-protection.c
  - hugetlb-frees-reserved-page.c
  - hugetlb-held-page-miscounts.c
  - hugetlb-migration-counts-as-thp.c
  - hugetlb-nomem-miscounts.c
  - hugetlb-shares-poison.c
  - hugetlb-truncate-misses-fault.c
  - kpageflags-calls-all-ksm.c
  - ksm-fork-leaks-zero-pages.c
  - madv-free-loses-child-data.c
  - merge-loses-soft-dirty.c
  - migration-hides-soft-dirty.c
  - mlock-uffd-wp-fault-loop.c
  - mremap-hugetlb-loses-reservations.c
  - mremap-nomem-leaks-commitment.c
  - pin-hides-soft-dirty.c
  - pin-private-thp-loop.c
  - ppc-hugetlb-misses-migrating-page.c
  - reclaim-leaves-stale-tlb.c
  - scan-protects-migrating-page.c
  - seek-misses-migrating-page.c
  - shmem-hole-ignores-nomem.c
  - uffd-move-leaks-ksm-zero-pages.c
  - uffd-move-refuses-migrating-thp.c
  - uffd-wp-ignores-nomem.c

cases:
  - name: arm64-wp-async-warning
    command: arm64-wp-async-warning
    needs: {arch: [arm64]}

  - name: hmm-hugetlb-lock-order
    command: hmm-hugetlb-lock-order
    needs: {config: [TEST_HMM, PROVE_LOCKING]}
    hugepages: 2

  - name: hugetlb-fork-ignores-protection
    command: hugetlb-fork-ignores-protection
    needs: {config: [GUP_TEST]}
    hugepages: 2

  - name: reclaim-leaves-stale-tlb
    command: reclaim-leaves-stale-tlb
    guest: {nodes: 1, deterministic: true, append: debug_locks.enabled=0}
    swap: true

  - name: hugetlb-frees-reserved-page
    command: hugetlb-frees-reserved-page
    set: {/proc/sys/vm/nr_overcommit_hugepages: 2}

  - name: hugetlb-migration-counts-as-thp
    command: hugetlb-migration-counts-as-thp
    hugepages: 4

  - name: hugetlb-truncate-misses-fault
    command: hugetlb-truncate-misses-fault
    hugepages: 2

  - name: hole-drops-ksm-zero-page
    command: hole-drops-ksm-zero-page
    set: {/sys/kernel/mm/ksm/use_zero_pages: 1, /sys/kernel/mm/ksm/run: 1}

  - name: kpageflags-calls-all-ksm
    command: kpageflags-calls-all-ksm

  - name: ksm-fork-leaks-zero-pages
    command: ksm-fork-leaks-zero-pages
    set: {/sys/kernel/mm/ksm/use_zero_pages: 1, /sys/kernel/mm/ksm/run: 1}

  - name: mlock-uffd-wp-fault-loop
    command: [sh, -c, cd /faultfarm/disk && mlock-uffd-wp-fault-loop]
    disk: true

  - name: mremap-nomem-leaks-commitment
    command: mremap-nomem-leaks-commitment
    set:
      /sys/kernel/debug/failslab/ignore-gfp-wait: "N"
      /sys/kernel/debug/failslab/verbose: 0

  - name: pin-private-thp-loop
    command: pin-private-thp-loop
    set: {/sys/kernel/mm/transparent_hugepage/shmem_enabled: advise}

  - name: madv-free-loses-child-data
    command: madv-free-loses-child-data
    swap: true

  - name: scan-protects-migrating-page
    command: scan-protects-migrating-page
    needs: {config: [PAGE_TABLE_CHECK], nodes: 2}

  - name: uffd-wp-ignores-nomem
    command: uffd-wp-ignores-nomem
    set: &failing-pages
      /sys/kernel/debug/fail_page_alloc/ignore-gfp-wait: "N"
      /sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem: "N"
      /sys/kernel/debug/fail_page_alloc/min-order: 0
      /sys/kernel/debug/fail_page_alloc/verbose: 0

  - name: ext4-truncate-ignores-nomem
    command: [sh, -c, cd /faultfarm/disk && ext4-truncate-ignores-nomem]
    disk: true
    set: *failing-pages

  - name: ext4-nomem-leaks-blocks
    command: [sh, -c, cd /faultfarm/disk && ext4-nomem-leaks-blocks]
    disk: true
    set: &failing-allocations
      <<: *failing-pages
      /sys/kernel/debug/failslab/ignore-gfp-wait: "N"
      /sys/kernel/debug/failslab/verbose: 0

  - name: shmem-hole-ignores-nomem
    command: shmem-hole-ignores-nomem
    swap: true
    set:
      <<: *failing-allocations
      /sys/kernel/mm/transparent_hugepage/shmem_enabled: advise

  - name: hugetlb-shares-poison
    command: hugetlb-shares-poison
    needs: {arch: [x86_64, arm64]}
    hugepages: 2

  # These two come last, and in boots of their own, because the pool does not recover.
  - name: hugetlb-nomem-miscounts
    command: hugetlb-nomem-miscounts
    guest: {cpus: 2}
    hugepages: 2
    set:
      /sys/kernel/debug/failslab/ignore-gfp-wait: "N"
      /sys/kernel/debug/failslab/verbose: 0
      /sys/kernel/debug/failslab/task-filter: "Y"
      /sys/kernel/debug/failslab/times: -1
      /sys/kernel/debug/failslab/probability: 100

  - name: mremap-hugetlb-loses-reservations
    command: mremap-hugetlb-loses-reservations
    hugepages: 4

  - name: hugetlb-held-page-miscounts
    command: hugetlb-held-page-miscounts
    hugepages: 1

  - name: uffd-move-leaks-ksm-zero-pages
    command: uffd-move-leaks-ksm-zero-pages
    set: {/sys/kernel/mm/ksm/use_zero_pages: 1, /sys/kernel/mm/ksm/run: 1}

  - name: migration-hides-soft-dirty
    command: migration-hides-soft-dirty
    needs: {config: [MEM_SOFT_DIRTY], nodes: 2}

  - name: merge-loses-soft-dirty
    command: merge-loses-soft-dirty
    needs: {config: [MEM_SOFT_DIRTY]}

  - name: pin-hides-soft-dirty
    command: pin-hides-soft-dirty
    needs: {config: [MEM_SOFT_DIRTY, GUP_TEST]}

  - name: ppc-hugetlb-misses-migrating-page
    command: ppc-hugetlb-misses-migrating-page
    needs: {arch: [ppc64le], nodes: 2}
    hugepages: 8

  - name: seek-misses-migrating-page
    command: seek-misses-migrating-page
    needs: {nodes: 2}

  - name: uffd-move-refuses-migrating-thp
    command: uffd-move-refuses-migrating-thp
    needs: {arch: [x86_64], nodes: 2}
