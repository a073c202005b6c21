; A branch over more than 128 KiB becomes a jump through a pair of SGPRs, forwards and backwards.

; RUN: llc -mcpu=gfx900 -verify-machineinstrs %s -o - | FileCheck %s
; RUN: llc -mcpu=gfx900 -filetype=hsaco %s -o %t.gfx9
; RUN: amdgpu-run %t.gfx9 i32:1 i32=3 | FileCheck %s --check-prefix=RESULT
; RUN: llc -mcpu=gfx1200 -filetype=hsaco %s -o %t.gfx12
; RUN: amdgpu-run %t.gfx12 i32:1 i32=3 | FileCheck %s --check-prefix=RESULT

; CHECK:      s_getpc_b64
; CHECK-NEXT: [[FIRST:.Lpost_getpc[0-9_]+]]:
; CHECK-NEXT: s_add_u32 {{.*}}-[[FIRST]])&4294967295
; CHECK-NEXT: s_addc_u32 {{.*}}, 0
; CHECK-NEXT: s_setpc_b64
; CHECK:      .space 70000
; CHECK:      s_addc_u32 {{.*}}, -1
; CHECK-NEXT: s_setpc_b64

; RESULT: 27

define amdgpu_kernel void @power_of_three(ptr addrspace(1) %out, i32 %count) {
entry:
  %none = icmp eq i32 %count, 0
  br i1 %none, label %end, label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %power = phi i32 [ 1, %entry ], [ %next, %loop ]
  call void asm sideeffect "s_branch .Lhalf${:uid}\0A.space 70000\0A.Lhalf${:uid}:\0As_branch .Lend${:uid}\0A.space 70000\0A.Lend${:uid}:", ""()
  %next = mul i32 %power, 3
  %fewer = add i32 %left, -1
  %done = icmp eq i32 %fewer, 0
  br i1 %done, label %end, label %loop
end:
  %result = phi i32 [ 1, %entry ], [ %next, %loop ]
  store i32 %result, ptr addrspace(1) %out
  ret void
}
