# Just enough of kbuild to be configured and built in a few milliseconds.
VERSION = 6
PATCHLEVEL = 12
SUBLEVEL = 0

# Like Kconfig, this drops what it does not know.
allnoconfig:
	grep -v NO_SUCH $(KCONFIG_ALLCONFIG) > $(O)/.config

bzImage: $(O)/memory.o
	mkdir -p $(O)/arch/x86/boot
	cp $< $(O)/vmlinux
	cp $< $(O)/arch/x86/boot/bzImage
	nm $< > $(O)/System.map

$(O)/memory.o: mm/memory.c include/mm.h
	$(CC) -Iinclude -c -o $@ $<
