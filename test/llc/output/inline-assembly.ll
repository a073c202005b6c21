; Inline and module assembly reach an object through our own assembler, with their macros and labels.

; RUN: llc -mcpu=gfx900 %s -o - | FileCheck %s
; RUN: llc -mcpu=gfx900 -filetype=hsaco %s -o %t
; RUN: amdgpu-run %t i32:1 i32=21 | FileCheck %s --check-prefix=RESULT

; CHECK:      .macro twice reg
; CHECK:      ;;#ASMSTART
; CHECK-NEXT: twice [[REG:v[0-9]+]]
; CHECK-NEXT: s_branch [[OVER:.Lover[0-9]+]]
; CHECK-NEXT: twice [[REG]]
; CHECK-NEXT: [[OVER]]:
; CHECK-NEXT: ;;#ASMEND

; RESULT: 42

module asm ".macro twice reg"
module asm "v_add_u32 \5Creg, \5Creg, \5Creg"
module asm ".endm"

define amdgpu_kernel void @doubles(ptr addrspace(1) %out, i32 %x) {
  %y = call i32 asm "twice $0\0As_branch .Lover${:uid}\0Atwice $0\0A.Lover${:uid}:", "=v,0"(i32 %x)
  store i32 %y, ptr addrspace(1) %out
  ret void
}
