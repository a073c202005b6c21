; RUN: llc -mcpu=gfx900 < %s | FileCheck %s
; RUN: echo 'v_add_f16 v0, 12.0039072, v0' | llvm-mc -mcpu=gfx900 | FileCheck --check-prefix=HALF %s

; Only the last bit of each float puts it above the tie.

define half @to_half() {
; CHECK-LABEL: to_half:
; CHECK: 0x4a01
; HALF: 0x4a01
  %narrow = fptrunc float 0x4028020020000000 to half
  ret half %narrow
}

define bfloat @to_bfloat() {
; CHECK-LABEL: to_bfloat:
; CHECK: 0x4141
  %narrow = fptrunc float 0x4028100020000000 to bfloat
  ret bfloat %narrow
}
