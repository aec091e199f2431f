"""From a plan to the initramfs that carries it out."""
