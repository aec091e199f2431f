"""The places where a guest can boot. --target NAME looks for a module NAME here."""
