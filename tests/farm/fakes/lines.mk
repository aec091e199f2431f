# In place of the fake kernel's Makefile: a vmlinux with addresses and a line table.
VERSION = 6
PATCHLEVEL = 12
SUBLEVEL = 0

allnoconfig:
	cp $(KCONFIG_ALLCONFIG) $(O)/.config

bzImage:
	mkdir -p $(O)/arch/x86/boot
	$(CC) $(KCFLAGS) -I$(CURDIR)/include -c -o $(O)/memory.o $(CURDIR)/mm/memory.c
	$(CC) -nostdlib -static -Wl,-e,0 -o $(O)/vmlinux $(O)/memory.o
	cp $(O)/vmlinux $(O)/arch/x86/boot/bzImage
	nm $(O)/vmlinux > $(O)/System.map
