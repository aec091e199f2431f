# The programs that run in the guest. NAME.c, or a folder NAME/ of C files,
# becomes the program NAME. Honours CC, CPPFLAGS, CFLAGS, LDFLAGS and DESTDIR.
#
#   O=DIR       build out of tree

O ?= build
CFLAGS ?= -O2
bindir = /faultfarm/bin

NEEDED_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -Ilib
COMPILE = $(CC) $(CPPFLAGS) $(CFLAGS) $(NEEDED_CFLAGS)

singles = $(basename $(wildcard *.c))
folders = $(filter-out lib,$(patsubst %/,%,$(sort $(dir $(wildcard */*.c)))))
programs = $(addprefix $(O)/bin/,$(singles) $(folders))
headers = $(wildcard */*.h)
objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)/*.c))

all: $(programs)

$(O)/obj/%.o: %.c $(headers)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(O)/libworkload.a: $(call objects,lib)
	$(RM) $@
	$(AR) rcs $@ $^

$(foreach name,$(singles),$(eval $(O)/bin/$(name): $(O)/obj/$(name).o))
$(foreach name,$(folders),$(eval $(O)/bin/$(name): $(call objects,$(name))))
$(programs): $(O)/libworkload.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $(filter %.o,$^) $(O)/libworkload.a

install: all
	install -d $(DESTDIR)$(bindir)
	install -m 755 $(programs) $(DESTDIR)$(bindir)

clean:
	$(RM) -r $(O)/obj $(O)/bin $(O)/libworkload.a

.PHONY: all install clean
