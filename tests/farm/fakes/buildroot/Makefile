# Enough of Buildroot for the driver: defconfig, stamps, step messages and an image.
# Each call and each package built is noted in $(BR2_DL_DIR)/journal. A file there named
# PACKAGE.sh runs in the middle of that package's build, and finalize.sh after the last.
export BR2_VERSION := 2025.02

note = mkdir -p $(BR2_DL_DIR) && echo $(1) >> $(BR2_DL_DIR)/journal
meddle = if [ -f $(BR2_DL_DIR)/$(1).sh ]; then . $(BR2_DL_DIR)/$(1).sh; fi
packages = toolchain hello faultfarm-workloads

.NOTPARALLEL:
all: $(packages:%=$(O)/build/%/.stamp_installed)
	@$(call note,image jobs=$(BR2_JLEVEL))
	@echo '>>>   Finalizing target directory'
	@$(call meddle,finalize)
	@echo '>>>   Generating filesystem image rootfs.cpio'
	@mkdir -p $(O)/images
	@cat $(O)/.config $(BR2_EXTERNAL)/../tests/workloads/Makefile > $(O)/images/rootfs.cpio
	@$(call meddle,image)

$(O)/build/%/.stamp_installed:
	@printf '\033[7m>>> $* 1.0 Building\033[27m\n'
	@$(call note,$*)
	@mkdir -p $(O)/build && mkdir $(@D)
	@if [ $* = toolchain ]; then echo 'conftest.c:1:1: error: only a probe'; fi
	@$(call meddle,$*)
	@touch $@

# Drops what it does not know, and the internal toolchain's options for an external one.
defconfig:
	@touch written-by-buildroot
	@test -f $(BR2_EXTERNAL)/external.desc
	@$(call meddle,defconfig)
	@mkdir -p $(O)
	@grep -v UNKNOWN $(BR2_DEFCONFIG) > $(O)/.config
	@if grep -q ^BR2_TOOLCHAIN_EXTERNAL=y $(O)/.config; then \
		sed -i '/TOOLCHAIN_BUILDROOT\|KERNEL_HEADERS/d' $(O)/.config; fi
	@if grep -q MUSL=y $(O)/.config; then sed -i '/GLIBC\|RT_TESTS/d' $(O)/.config; fi
