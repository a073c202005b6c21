	.type	f,@function
f:
	s_mov_b32 s0, 1
.Lfunc_end0:
	.type	g,@function
g:
	s_mov_b32 s0, 2
.Lfunc_end1:
