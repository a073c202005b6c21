; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs < %s | FileCheck %s

declare hidden i32 @next(i32)
declare hidden zeroext i8 @narrow()

; CHECK-LABEL: {{^}}last:
; CHECK-NOT: s_swappc
; CHECK: s_add_u32 s16, s16, next@rel32@lo+4
; CHECK: s_setpc_b64 s[16:17]
define i32 @last(i32 %x) {
  %r = tail call i32 @next(i32 %x)
  ret i32 %r
}

; CHECK-LABEL: {{^}}result_is_changed:
; CHECK: s_swappc_b64 s[30:31]
; CHECK: s_setpc_b64 s[30:31]
define i32 @result_is_changed(i32 %x) {
  %y = tail call i32 @next(i32 %x)
  %r = add i32 %y, 1
  ret i32 %r
}

; CHECK-LABEL: {{^}}other_extension:
; CHECK: s_swappc_b64 s[30:31]
; CHECK: v_bfe_i32 v0, v0, 0, 8
define signext i8 @other_extension() {
  %r = tail call zeroext i8 @narrow()
  ret i8 %r
}

; CHECK-LABEL: {{^}}lanes_disagree:
; CHECK: [[LOOP:.LBB[0-9_]+]]:
; CHECK: v_readfirstlane_b32
; CHECK: s_swappc_b64 s[30:31]
; CHECK: s_cbranch_execnz [[LOOP]]
define i32 @lanes_disagree(ptr %f, i32 %x) {
  %r = tail call i32 %f(i32 %x)
  ret i32 %r
}
