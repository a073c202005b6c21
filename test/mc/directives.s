; RUN: llvm-mc -mcpu=gfx900 -defsym given=7 -I %S/Inputs -filetype=obj %s | llvm-mc -disassemble | FileCheck %s

; CHECK-LABEL: expressions:
; CHECK-NEXT: s_mov_b32 s7, 14
; CHECK-NEXT: s_mov_b64 s[8:9], -1
; CHECK-NEXT: s_mov_b32 s0, 0x61
; CHECK-NEXT: s_movk_i32 s0, 0x10
; CHECK-NEXT: s_mov_b32 s0, 0x100
expressions:
  s_mov_b32 s[given], 2 + 3 * 4
  s_mov_b64 s[given + 1:given + 2], 1 < 2
  s_mov_b32 s0, 'a' /* a comment */
  s_movk_i32 s0, alignto(max(3, 9), 8) // another
  s_mov_b32 s0, later
later = 1 << 8

; CHECK-LABEL: labels:
; CHECK-NEXT: [[BACK:.L.*]]:
; CHECK-NEXT: s_cbranch_scc0 [[AHEAD:.L.*]]
; CHECK-NEXT: s_branch [[BACK]]
; CHECK-NEXT: [[AHEAD]]:
; A distance between labels takes a literal, however small it is.
; CHECK-NEXT: ; s_mov_b32 s0, 8
; CHECK-NEXT: .long 0xbe8000ff, 0x00000008
labels:
1: s_cbranch_scc0 1f
  s_branch 1b
1: s_mov_b32 s0, 1b - labels

; CHECK-LABEL: macros:
; CHECK-NEXT: v_add_f32_e32 v1, 1.0, v2
; CHECK-NEXT: v_add_f32_e64 v3, 0.5, v4 clamp
; CHECK-NEXT: s_nop 0
; CHECK-NEXT: s_nop 1
; CHECK-NEXT: v_mov_b32_e32 v5, 0
; CHECK-NEXT: v_mov_b32_e32 v6, 0
; CHECK-NEXT: s_sleep 2
; CHECK-NEXT: s_sleep 1
.macro add to:req, from, by=1.0, rest:vararg
  v_add_f32 v\to, \by, v\from \rest
.endm
.macro countdown n
  .if \n == 0
    .exitm
  .endif
  s_sleep \n
  countdown (\n - 1)
.endm
macros:
  add 1, 2
  add 3, 4, 0.5, clamp
.rept 2
  s_nop \+
.endr
.irp r, 5, 6
  v_mov_b32 v\r, 0
.endr
  countdown 2

; CHECK-LABEL: conditions:
; CHECK-NEXT: s_nop 2
; CHECK-NEXT: s_nop 3
conditions:
.ifdef nothing
  not an instruction
.elseif .option.machine_version_major == 9
  s_nop 2
.else
  s_nop 9
.endif
.include "included.s"

; CHECK-LABEL: padding:
; CHECK-NEXT: s_endpgm
; CHECK-NEXT: s_nop 0
; CHECK-NEXT: aligned:
.p2align 3
padding:
  s_endpgm
.p2align 3
aligned:

; CHECK-LABEL: data:
; CHECK-NEXT: .long 0xfffe0201, 0x3fc00000, 0x000a6261, 0x7f02ac07
; CHECK-NEXT: .long 0x00090009, 0x00000014
.data
data:
  .byte 1, 2
  .short -2
  .float 1.5
  .asciz "ab\n"
  .byte given
  .uleb128 300
  .sleb128 -1
  .fill 2, 2, 9
  .long . - data
