"""The C export, cross-compiled and run under QEMU."""
