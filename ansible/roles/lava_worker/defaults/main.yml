---
# The inventory gives each host its `workers`; docs/reference/lab-files.md has the keys.
lava_worker_ping_seconds: 20
lava_worker_log_seconds: 5
# Such as ipmitool or ser2net, for the boards' commands
lava_worker_packages: []
