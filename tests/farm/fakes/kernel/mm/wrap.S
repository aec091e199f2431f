.incbin "memory.o"
