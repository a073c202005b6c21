; RUN: not llvm-mc -triple=amdgcn -mcpu=gfx900 -show-encoding %s 2>%t | FileCheck %s --check-prefix=OUT
; RUN: FileCheck %s --implicit-check-not=error: < %t

v_add_f32 v0, s1, s2
; CHECK: errors.s:[[@LINE-1]]:19: error: invalid operand (violates constant bus restrictions)
; CHECK-NEXT: {{^}}v_add_f32 v0, s1, s2
; CHECK-NEXT: ^
s_add_u32 s0, 0x100, 0x200
; CHECK: :[[@LINE-1]]:22: error: only one unique literal operand is allowed
v_fma_f32 v0, v1, v2, 0x100
; CHECK: :[[@LINE-1]]:23: error: literal operands are not supported
s_mov_b64 s[1:2], 0
; CHECK: :[[@LINE-1]]:11: error: invalid register alignment
global_load_dword v0, v[0:1], off offset:4096
; CHECK: :[[@LINE-1]]:35: error: expected a 13-bit signed offset
s_delay_alu 0
; CHECK: :[[@LINE-1]]:1: error: instruction not supported on this GPU
v_frobnicate v0
; CHECK: :[[@LINE-1]]:1: error: invalid instruction
v_mov_b32 v0
; CHECK: :[[@LINE-1]]:1: error: too few operands for instruction
v_mov_b32 v256, 0
; CHECK: :[[@LINE-1]]:11: error: register index is out of range
s_waitcnt vmcnt(64)
; CHECK: :[[@LINE-1]]:17: error: too large value for vmcnt
v_ceil_f64 v[0:1], symbol
; CHECK: :[[@LINE-1]]:20: error: invalid operand for instruction
twice: twice:
; CHECK: :[[@LINE-1]]:8: error: symbol 'twice' is already defined
.frobnicate
; CHECK: :[[@LINE-1]]:1: error: unknown directive
.macro broken
  s_nop v0
.endm
broken
; CHECK: <instantiation>:1:9: error: invalid operand for instruction
; CHECK: errors.s:[[@LINE-2]]:1: note: while in macro instantiation

s_endpgm
; OUT: s_endpgm ; encoding: [0x00,0x00,0x81,0xbf]
