about: Bugs that Linux 7.3-rc7 has, and 6.12 does not. A case fails if the kernel has its bug.

sources:
  - dofork-refuses-hugetlb.c
  - guard-uffd-wp-loop.c
  - mremap-shrink-leaks-commitment.c
  - pagemap-huge-page-exclusive.c

cases:
  - name: dofork-refuses-hugetlb
    command: dofork-refuses-hugetlb
    hugepages: 1

  - name: guard-uffd-wp-loop
    command: guard-uffd-wp-loop

  - name: mremap-shrink-leaks-commitment
    command: mremap-shrink-leaks-commitment

  - name: pagemap-huge-page-exclusive
    command: pagemap-huge-page-exclusive
    set: {/sys/kernel/mm/transparent_hugepage/shmem_enabled: advise}

  - name: hugetlb-demote-refcount
    command: [sh, -c, echo 1 > /sys/kernel/mm/hugepages/hugepages-1048576kB/demote]
    guest: {nodes: 1, memory_mib: 3328, append: hugepagesz=1G hugepages=1 hugetlb_free_vmemmap=on}
