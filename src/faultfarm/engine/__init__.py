"""One run: build, boot, judge, archive. Every command that boots a kernel calls this."""
