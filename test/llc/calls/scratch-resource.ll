; RUN: split-file %s %t
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=hsaco < %t/moves.ll | amdgpu-run - i32:1 | FileCheck %s
; RUN: not llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 < %t/no-room.ll 2>&1 | FileCheck --check-prefix=NO-ROOM %s

; The resource stays out of the registers that inline assembly names.
; CHECK: arg0: 7
; NO-ROOM: <stdin>:3: error: inline assembly leaves no SGPRs for the scratch resource

;--- moves.ll
define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  %slot = alloca i32, addrspace(5)
  store volatile i32 7, ptr addrspace(5) %slot
  call void asm sideeffect "s_mov_b64 s[0:1], -1\0As_mov_b64 s[84:85], -1", "~{s[0:1]},~{s[80:87]}"()
  %value = load volatile i32, ptr addrspace(5) %slot
  store i32 %value, ptr addrspace(1) %out
  ret void
}

;--- no-room.ll
define amdgpu_kernel void @kernel() {
  %slot = alloca i32, addrspace(5)
  call void asm sideeffect "", "~{s[0:3]},~{s[48:63]},~{s[64:95]}"()
  store volatile i32 7, ptr addrspace(5) %slot
  ret void
}
