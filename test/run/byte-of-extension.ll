; SDWA extends its field before `v_cvt_f32_ubyte2` takes a byte of it.

; RUN: llc -mcpu=gfx900 < %s | FileCheck --check-prefix=CODE %s
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | amdgpu-run - x32:1=0x01020380 f32:1 | FileCheck %s

; CODE: v_cvt_f32_ubyte2_sdwa {{.*}} sext(
; CHECK: arg1: 255.0

define amdgpu_kernel void @sign(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %word = load volatile i32, ptr addrspace(1) %in
  %low = trunc i32 %word to i8
  %wide = sext i8 %low to i32
  %high = lshr i32 %wide, 16
  %byte = trunc i32 %high to i8
  %float = uitofp i8 %byte to float
  store float %float, ptr addrspace(1) %out
  ret void
}
