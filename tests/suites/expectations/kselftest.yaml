- case: seal_elf
  arch: [arm64, ppc64le]
  signal: 11
  reason: it makes its constants read-only, and here they share a page with its code

- case: pagemap_ioctl
  arch: [ppc64le]
  reason: without uffd-wp it exits after the TAP header, where it should skip

- case: hugepage-mmap
  kernel: "6.1.*"
  reason: it opens huge/hugepagefile, under a mount that only run_vmtests.sh makes
