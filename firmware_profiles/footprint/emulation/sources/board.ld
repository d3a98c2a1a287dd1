/* `flash_start` and `ram_start` are given for each board. QEMU puts the data in place, so nothing copies it. */
ENTRY(start)
SECTIONS
{
    .text flash_start : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .data ram_start : { *(.data*) }
    .bss : { *(.bss*) *(COMMON) }
    stack_bottom = ALIGN(8);
    stack_top = stack_bottom + 64K;
}
