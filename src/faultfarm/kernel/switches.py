"""The boot switches of faultfarm's own series. The guest reads each back from sysfs."""

SWITCHES = ("fault_path", "hugetlb_fault_mutexes", "numa_delayed_map")
