"""What measures a guest from outside. --instrument NAME looks for a module NAME here."""
