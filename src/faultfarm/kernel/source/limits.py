"""How large a source may be. Linux 6.12 has 90,000 files, 1.5 GB in all and 24 MB at most."""

MAX_FILE_MIB = 256
MAX_TOTAL_MIB = 4096
MAX_ENTRIES = 500_000
