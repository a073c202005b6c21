; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx908 -verify-machineinstrs < %s | FileCheck %s

; gfx908 copies between AGPRs through a VGPR. A low one serves, so that the kernel does not claim the whole file.
; CHECK: v_accvgpr_read_b32 [[SPARE:v[0-9]]], a
; CHECK: v_accvgpr_write_b32 a{{[0-9]+}}, [[SPARE]]
; CHECK: .vgpr_count: {{[0-9]$}}

define amdgpu_kernel void @copy() {
  %value = call i32 asm sideeffect "; def $0", "={a0}"()
  call void asm sideeffect "; use $0", "{a1}"(i32 %value)
  ret void
}
