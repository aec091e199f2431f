"""The places where a guest can boot."""
