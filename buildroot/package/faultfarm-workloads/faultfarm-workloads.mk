################################################################################
#
# faultfarm-workloads
#
################################################################################

# The checkout and the wheel both have this layout.
FAULTFARM_WORKLOADS_SITE = $(BR2_EXTERNAL_FAULTFARM_PATH)/../tests/workloads
FAULTFARM_WORKLOADS_SITE_METHOD = local
FAULTFARM_WORKLOADS_LICENSE = MIT

# Objects left by a plain `make` there would pass for up to date.
FAULTFARM_WORKLOADS_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude=/build

# -w disarms the Makefile's -Werror: another compiler or libc has other warnings.
FAULTFARM_WORKLOADS_MAKE_OPTS = \
	$(TARGET_CONFIGURE_OPTS) \
	CFLAGS="$(TARGET_CFLAGS) -w" \
	O=build

define FAULTFARM_WORKLOADS_BUILD_CMDS
	$(TARGET_MAKE_ENV) $(MAKE) -C $(@D) $(FAULTFARM_WORKLOADS_MAKE_OPTS)
endef

define FAULTFARM_WORKLOADS_INSTALL_TARGET_CMDS
	$(TARGET_MAKE_ENV) $(MAKE) -C $(@D) $(FAULTFARM_WORKLOADS_MAKE_OPTS) \
		DESTDIR=$(TARGET_DIR) install
endef

$(eval $(generic-package))
