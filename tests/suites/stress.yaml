about: Faults with verified data, beside changes to the address space.

cases:
  - name: churn-{memory}
    about: Threads fault and verify while others mmap, munmap, mprotect, mremap, madvise and fork
    matrix:
      memory: [anonymous, shmem, file]
    command: vma-churn --memory {memory} --seconds 2
    timeout: 60
    disk: true
    metrics:
      pages_verified: {unit: pages, kind: time, better: higher}
      vma_changes: {unit: changes, kind: time, better: higher}
    expect:
      - pages_verified > 0
      - vma_changes > 0

  - name: stress-ng-{stressor}
    about: stress-ng, with verification on
    matrix:
      stressor: [vm, mmap, mremap, madvise, mprotect, fault, userfaultfd]
    command: >-
      stress-ng --{stressor} 2 --verify --timeout 1 --metrics-brief
      --vm-bytes 16M --mmap-bytes 4M --mremap-bytes 4M --userfaultfd-bytes 4M
    needs: {programs: [stress-ng]}
    expect:
      - pgfault > 0
