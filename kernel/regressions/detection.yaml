# For make detection: where each bug can show, if not on x86_64 with the debug flavour.
# "first" only saves time: if those cases pass, the whole default run follows.
arm64-mkwrite-dirties: {arch: arm64, first: model-anonymous or model-mthp}
cow-stale-tlb: {first: race-shmem-private or race-file-private or race-anonymous or race-stack}
dirty-lost-collapse: {first: model-shmem-thp}
fork-no-vma-lock: {first: race-anonymous or race-stack or race-mthp}
hugetlb-dontneed-race: {first: race-hugetlb}
hugetlb-early-vma-unlock: {flavor: kasan, first: race-hugetlb or overlap-hugetlb}
hugetlb-fork-uffd-wp: {first: model-hugetlb-private}
hugetlb-lost-reservation: {first: model-hugetlb-private}
hugetlb-migration-sigbus: {first: race-hugetlb}
hwpoison-reclaim-thp: {first: poison}
ksm-madv-free-loses-data: {first: model-anonymous or model-stack}
mbind-no-vma-lock: {first: numa/ or model-anonymous}
migrate-ppc-thp-unmap: {arch: ppc64le, first: overlap-thp or race-thp}
mprotect-soft-dirty: {first: model-anonymous}
mremap-hugetlb-wrong-offset: {first: model-hugetlb and sparse}
mremap-uffd-wp: {first: model-anonymous}
nomem-droppable-fault-loop: {first: model-droppable}
numa-large-folio-bounds: {flavor: kasan, first: overlap-mthp or race-mthp or overlap-thp or race-thp}
pagemap-scan-misses-zapped: {first: model-shmem or model-file}
pmd-share-counted-private: {first: model-hugetlb-sparse}
swap-shmem-readahead-large: {first: model-shmem-mthp or model-shmem-thp}
uffd-failed-unmap-event: {first: model-anonymous or model-shmem}
uffd-move-split-livelock: {first: model-thp or model-mthp}
