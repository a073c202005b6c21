s_nop 3
