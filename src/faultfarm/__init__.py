"""A cross-architecture test farm for the Linux page-fault path."""
