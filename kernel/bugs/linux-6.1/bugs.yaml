about: Bugs that Linux 6.1 has, and 6.12 does not. A case fails if the kernel has its bug.

sources:
  - hugetlb-fork-keeps-uffd-wp.c
  - hugetlb-split-lacks-lock.c

cases:
  - name: hugetlb-fork-keeps-uffd-wp
    command: hugetlb-fork-keeps-uffd-wp
    hugepages: 1

  - name: hugetlb-split-lacks-lock
    command: hugetlb-split-lacks-lock
    needs: {config: [PROVE_LOCKING]}
    hugepages: 2
