# In place of the fake kernel's Makefile: the habits of kbuild that leave stale outputs.
VERSION = 6
PATCHLEVEL = 12
SUBLEVEL = 0

-include $(O)/.config
include mm/Makefile
targets := $(addprefix $(O)/mm/,$(obj-y))

allnoconfig:
	cp $(KCONFIG_ALLCONFIG) $(O)/.config

prepare: $(generated)
	mkdir -p $(O)/include/config $(O)/arch/x86/boot $(O)/mm
	touch $(O)/include/config/kernel.release

bzImage: $(targets) | prepare
	cat $^ > $(O)/arch/x86/boot/bzImage
	touch $(O)/vmlinux $(O)/System.map

$(O)/mm/%.o: $(CURDIR)/mm/%.c | prepare
	$(CC) -Wall -I$(CURDIR)/include -I$(O) -Wp,-MMD,$(@D)/deps$* -c -o $@ $<
	{ echo "$@: \\"; sed 's,^[^:]*:,,; s,$<,,' $(@D)/deps$*; } > $(@D)/.$(@F).cmd
	echo "source_$@ := $<" >> $(@D)/.$(@F).cmd

%.h: ;
.SECONDARY:
.PHONY: prepare
-include $(foreach f,$(wildcard $(targets)),$(dir $(f)).$(notdir $(f)).cmd)
